from diffcar.cli.main import main

main()
