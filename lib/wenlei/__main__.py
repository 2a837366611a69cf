from wenlei.cli import main

raise SystemExit(main())
