from treerules.cli.main import main

main()
