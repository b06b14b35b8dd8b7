"""The spellings of true and false that Go's `strconv.ParseBool` takes."""

BOOLEANS = dict.fromkeys(("1", "t", "T", "true", "TRUE", "True"), True)
BOOLEANS |= dict.fromkeys(("0", "f", "F", "false", "FALSE", "False"), False)
