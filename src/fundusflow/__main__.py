from fundusflow.cli.main import main

raise SystemExit(main())
