# Bash completion for fleetctl. Verbs, flags and keywords are read from its --help.
# shellcheck shell=bash

# The words that may stand where an operand goes, from the verb's usage line.
_fleetctl_operands() {
	local program=$1 usage=$2 word
	shift 2
	for word in ${usage//[^A-Za-z0-9_=,-]/ }; do
		case $word in
		VEHICLE) timeout 2 "$program" drones "$@" 2>/dev/null | awk 'NR > 1 { print $1 }' ;;
		[a-z]*) echo "$word" ;;
		esac
	done
}

_fleetctl() {
	local program=${1/#\~/$HOME} current=$2 previous=$3 verb='' words help usage i
	local -a access=()

	for ((i = 1; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		--dir | --api | --token-file) access+=("${COMP_WORDS[i]}" "${COMP_WORDS[++i]}") ;;
		-*) ;;
		*) verb=${verb:-${COMP_WORDS[i]}} ;;
		esac
	done
	COMPREPLY=()
	help=$("$program" ${verb:+"$verb"} --help 2>/dev/null)
	[[ $previous == -? && $help =~ \ "$previous",\ (--[a-z-]+) ]] && previous=${BASH_REMATCH[1]}
	if [[ $previous == --* && $help =~ \ "$previous"\ [A-Z] ]]; then
		compopt -o default 2>/dev/null
		return 0
	elif [[ $current == -* ]]; then
		words=$(grep -oE -- ' --[a-z][a-z0-9-]*' <<<"$help" | sort -u)
	elif [[ -z $verb ]]; then
		words=$(awk '/^  [a-z]/ { print $1 }' <<<"$help")
	else
		usage=${help%%$'\n'*}
		usage=${usage#*\[FLAGS\]}
		[[ $usage =~ FILE|DIR|FOLDER|OUT ]] && compopt -o default 2>/dev/null
		words=$(_fleetctl_operands "$program" "$usage" "${access[@]}")
	fi
	for i in $words; do
		[[ $i == "$current"* ]] && COMPREPLY+=("$i")
	done
	return 0
}

complete -F _fleetctl fleetctl
