from tdlab.cli import main

main()
