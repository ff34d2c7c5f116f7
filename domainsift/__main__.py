from domainsift.cli import main

main()
