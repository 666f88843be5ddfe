# weir itself completes a spell: verbs, options, names, files and columns.
complete -c weir -a '(weir --complete (commandline -cp | string replace -r "^\S+\s*" "") 2>/dev/null)'
complete -c weir -s c -x -d 'run a cell'
complete -c weir -s f -r -d 'run a script'
complete -c weir -l explain -d 'show the plan'
complete -c weir -l threads -x -d 'workers'
complete -c weir -l memory -x -d 'spill past this size'
complete -c weir -l session -r -d 'where names are kept'
complete -c weir -l with -x -d 'replace a name for this run'
complete -c weir -l let -x -d 'set a value for this run'
complete -c weir -l frame -r -d 'name an Arrow file for this run'
complete -c weir -l events -x -d 'print Arrow, and all else as JSON on a descriptor'
complete -c weir -l master -x -d 'a Spark cluster'
complete -c weir -l install-kernel -d 'register the Jupyter kernel'
complete -c weir -l help
complete -c weir -l version
