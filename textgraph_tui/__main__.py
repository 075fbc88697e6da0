from textgraph_tui.cli import main

main()
