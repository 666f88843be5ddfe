# shellcheck shell=bash
# weir itself completes a spell: verbs, options, names, files and columns.
_weir() {
    local word=${COMP_WORDS[COMP_CWORD]}

    if [[ $COMP_CWORD == 1 && $word == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$(weir --help | grep -oE -e ' --?[a-z-]+')" -- "$word")
    else
        mapfile -t COMPREPLY < <(weir --complete "${COMP_WORDS[*]:1:COMP_CWORD}" 2>/dev/null)
    fi
    [[ ${COMPREPLY[0]-} != */ ]] || compopt -o nospace
}
complete -o default -F _weir weir
