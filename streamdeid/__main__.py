from streamdeid.cli.main import main

raise SystemExit(main())
