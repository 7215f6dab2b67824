import sys
from pathlib import Path

from deepshift.cli import main

# `python -m` puts the working folder on the path, where a config's class path could find a
# stranger's module. The `deepshift` command does not look there either.
if sys.path[0] == str(Path.cwd()):
    del sys.path[0]
raise SystemExit(main())
