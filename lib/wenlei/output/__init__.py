"""What a command leaves behind: result folders, the run record and the terminal's text."""
