from banlearn.cli.app import main

main()
