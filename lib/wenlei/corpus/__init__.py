"""Users' files to one documents DataFrame, in which every row is used or has a reason."""
