from absazoo.cli.main import main

main()
