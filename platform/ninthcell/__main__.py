from ninthcell.cli import main

main(prog_name="ninthcell")
