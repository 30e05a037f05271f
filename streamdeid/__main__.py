from streamdeid.cli.main import program

raise SystemExit(program())
