from basketstream.cli import main

main()
