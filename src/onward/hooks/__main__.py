"""What `onward setup` installs. A release with no `onward hook` would exit with 2, and so block."""

import sys

from onward.hooks.entry import main

if __name__ == "__main__":
    main(sys.argv[1:])
