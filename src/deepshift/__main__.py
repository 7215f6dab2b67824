from deepshift.cli import main

raise SystemExit(main())
