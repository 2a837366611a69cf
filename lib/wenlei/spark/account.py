"""Running Spark under a user id that has no passwd entry, as containers often do."""

import os
import sys
from typing import Any


def is_nameless() -> bool:
    if sys.platform == "win32":
        return False
    import pwd

    try:
        pwd.getpwuid(os.getuid())
    except KeyError:
        return True
    return False


def stand_in_name() -> str:
    return os.environ.get("HADOOP_USER_NAME") or str(os.getuid())


def log_in_to_hadoop(jvm: Any) -> None:
    """Hadoop's own login fails if the system has no name for the user."""
    users = jvm.org.apache.hadoop.security.UserGroupInformation
    try:
        users.getLoginUser()
    except Exception:  # py4j's error, or one of several that pyspark turns it into
        if users.isSecurityEnabled():
            raise
        users.setLoginUser(users.createRemoteUser(stand_in_name()))
