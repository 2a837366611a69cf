# Set-up that the scripts share; source it. Messages go to stderr, which keeps stdout for results.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

say() { printf '%s\n' "$*" >&2; }
fail() { say "$@"; exit 2; }
have() { command -v "$1" >/dev/null 2>&1; }

# as_root COMMAND...: fails, and asks for no password, where that is not allowed.
as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else have sudo && sudo -n "$@" 2>/dev/null; fi
}

apt_install() {
    have apt-get || return 1
    local install=(env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends)
    as_root "${install[@]}" "$@" >/dev/null 2>&1 ||
        { as_root apt-get update -qq && as_root "${install[@]}" "$@"; } >/dev/null
}

find_python() {
    local name
    for name in ${PYTHON:-python3 python3.11 python3.12 python3.13 python3.14 python}; do
        if "$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            "$name" -c 'import sys; print(sys.executable)'
            return
        fi
    done
    fail "wenlei needs Python 3.11 or newer. Install it, or name it in PYTHON."
}

create_environment() {
    local folder=$1 python package
    python=$(find_python) || exit
    if have uv; then
        uv venv --quiet --clear --no-project --python "$python" "$folder"
    else
        # Debian and Ubuntu keep part of venv in a package of its own.
        if ! "$python" -c 'import ensurepip' 2>/dev/null; then
            package=$("$python" -c 'import sys; print("python%d.%d-venv" % sys.version_info[:2])')
            apt_install "$package" || fail "Python lacks venv. Run: sudo apt-get install $package"
        fi
        "$python" -m venv --clear "$folder"
    fi
}

# [BYTECODE=no] install_into FOLDER PIP-ARGUMENTS...
install_into() {
    local python=$1/bin/python
    shift
    if have uv; then
        # Without bytecode, each start compiles pandas and pyspark where it cannot be cached.
        [ "${BYTECODE:-}" = no ] || set -- --compile-bytecode "$@"
        uv pip install --quiet --python "$python" "$@"
    else
        [ "${BYTECODE:-}" != no ] || set -- --no-compile "$@"
        "$python" -m pip --version >/dev/null 2>&1 || "$python" -m ensurepip >/dev/null
        "$python" -m pip install --quiet --disable-pip-version-check "$@"
    fi
}

# environment NAME LOCK [bare]: bring the environment NAME in the checkout up to
# requirements/LOCK.txt, with wenlei itself in it unless `bare` is given. Nothing is uninstalled,
# so one environment can serve several lock files.
environment() {
    local folder=$ROOT/$1 lock=$ROOT/requirements/$2.txt wanted
    local stamp=$folder/.installed-$2
    wanted="$(cat "$lock" "$ROOT/pyproject.toml" | cksum) $ROOT"
    if [ -x "$folder/bin/python" ] && [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ]; then
        return
    fi
    say "Installing requirements/$2.txt into $1. The first time takes a few minutes."
    # An environment holds its own path, so one that has been moved is made again.
    if ! [ -x "$folder/bin/python" ] ||
        { [ -f "$folder/.home" ] && [ "$(cat "$folder/.home")" != "$ROOT" ]; }; then
        create_environment "$folder" >&2
    fi
    printf '%s\n' "$ROOT" >"$folder/.home"
    install_into "$folder" --no-deps --requirement "$lock" >&2
    [ "${3:-}" = bare ] || install_into "$folder" --no-deps --editable "$ROOT" >&2
    printf '%s\n' "$wanted" >"$stamp"
}

# activate NAME: put the environment first on the PATH, for spark-submit among others.
activate() {
    export PATH=$ROOT/$1/bin:$PATH
    # A Spark installed elsewhere would not match the environment's pyspark.
    unset SPARK_HOME
}

java_works() {
    python -c 'from wenlei.spark.java import check_java; check_java()' 2>/dev/null
}

# Settle on the default Java, or else on one that is installed beside it.
choose_java() {
    local home
    java_works && return
    for home in /usr/lib/jvm/* {/opt/homebrew,/usr/local}/opt/openjdk*; do
        if [ -x "$home/bin/java" ] && JAVA_HOME=$home java_works; then
            export JAVA_HOME=$home
            return
        fi
    done
    return 1
}

# Needs an active environment with wenlei in it.
ensure_java() {
    local command
    choose_java && return
    say "Spark needs Java 17 or newer. Trying to install it."
    if have apt-get; then
        apt_install openjdk-17-jre-headless 2>/dev/null || apt_install openjdk-21-jre-headless || true
        command="sudo apt-get install default-jre-headless"
    elif have brew; then
        command="brew install openjdk@17"
        $command >&2 || true
    else
        if have dnf; then command="dnf install -y java-21-openjdk-headless"
        elif have yum; then command="yum install -y java-17-openjdk-headless"
        elif have zypper; then command="zypper -n install java-17-openjdk-headless"
        elif have pacman; then command="pacman -S --noconfirm jre17-openjdk-headless"
        elif have apk; then command="apk add openjdk17-jre-headless"
        else fail "Install Java 17 from https://adoptium.net, and run this again."
        fi
        as_root $command >&2 || true
        command="sudo $command"
    fi
    choose_java || fail "Run this, and then try again: $command"
}

# The report's tests open it in a browser, and are skipped without one.
ensure_browser() {
    local packages=()
    have chromium || have chromium-browser || packages+=(chromium)
    [ -n "$(fc-list :lang=zh 2>/dev/null)" ] || packages+=(fontconfig fonts-wqy-microhei)
    [ ${#packages[@]} = 0 ] || apt_install "${packages[@]}" ||
        say "For the browser tests, install: ${packages[*]}"
}
