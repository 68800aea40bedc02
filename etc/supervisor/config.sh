# shellcheck shell=bash disable=SC2034,SC2154 # variables are shared with the other parts
# Reads and checks the list of processes. Nothing in it is ever evaluated.

readonly OUR_DAEMONS='^(brokerd|jobd|fleetd|mspd|mavlinkd|rovecommd|uplinkd|sitelinkd|camerad|mspsim|mavsim|rovesim|muster-.+)$'
readonly CHECK_S=20 MAX_FILE_BYTES=262144 MAX_CONFIG_LINE_BYTES=4096 MAX_PROCESSES=500
# Debian puts servers such as nats-server and gpsd here, outside an ordinary user's PATH.
readonly SYSTEM_PATH=/usr/local/sbin:/usr/sbin

# One entry per process, from the file. `words` holds all the command lines, end to end.
declare -a label=() origin=() is_daemon=() first_word=() word_count=() setting_count=() words=()
declare -A line_of_label=()
count=0

complain() {
	printf '%s\n' "$1: $2" >&2
	mistakes=$((mistakes + 1))
}

# Splits a line into `fields`, or sets `problem`. Sets `continued` if it ends in a backslash.
split_line() {
	local rest=$1 word bare
	local plain="^[^[:space:]'\"\\]+" single="^'([^']*)'" double='^"(([^"\]|\\.)*)"'
	local shell_syntax='^([|&;]+|[0-9&]?[<>].*)$'

	continued=
	while [[ $rest =~ ^[[:space:]]*([^[:space:]#].*) ]]; do
		rest=${BASH_REMATCH[1]} word='' bare=yes
		if [[ $rest =~ ^\\[[:space:]]*$ || $rest =~ ^\\[[:space:]]+# ]]; then
			continued=yes
			return
		fi
		while [[ $rest == [^[:space:]]* ]]; do
			if [[ $rest =~ $plain ]]; then
				word+=${BASH_REMATCH[0]}
			elif [[ $rest =~ $single || $rest =~ ^\\(.) ]]; then
				word+=${BASH_REMATCH[1]} bare=
			elif [[ $rest =~ $double ]]; then
				local quoted=${BASH_REMATCH[1]//\\\"/\"}
				word+=${quoted//\\\\/\\} bare=
			elif [[ $rest == \\ ]]; then
				problem='put a space before the \ that continues a line'
				return
			else
				problem="the quote ${rest:0:1} is never closed"
				return
			fi
			rest=${rest:${#BASH_REMATCH[0]}}
		done
		if [[ $bare && $word =~ $shell_syntax ]]; then
			problem="no shell reads this line, so '$word' would do nothing; remove or quote it"
			return
		fi
		fields+=("$word")
	done
}

# Sets `name` to a label such as fleetd, mspd.wing1 or mspsim.2.
choose_label() {
	local program=${1##*/} serial=1

	name=${program//[^A-Za-z0-9._-]/_}
	if [[ " $* " =~ \ --name[\ =]([a-z0-9_-]+)\  ]]; then
		name+=.${BASH_REMATCH[1]}
		return
	fi
	program=$name
	while [[ ${line_of_label[$name]:-} ]]; do
		name=$program.$((++serial))
	done
}

# Takes FILE LINE and the words [LABEL:] [daemon] [VARIABLE=VALUE...] PROGRAM [ARGUMENT...].
add_process() {
	local where=$1:$2 line=$2 name='' daemon='' settings=() path
	shift 2

	if [[ $1 == *: ]]; then
		name=${1%:}
		shift
		if [[ ! $name =~ ^[A-Za-z0-9._-]{1,40}$ ]]; then
			complain "$where" "the label '$name' is not 1 to 40 of A-Z, a-z, 0-9, ., _ and -"
			return
		fi
	fi
	[[ ${1:-} == daemon ]] && daemon=yes && shift
	while [[ ${1:-} =~ ^[A-Za-z_][A-Za-z0-9_]*= ]]; do
		settings+=("$1")
		shift
	done
	if [[ ! ${1:-} ]]; then
		complain "$where" 'the line names no program'
		return
	elif [[ $1 == -* ]]; then
		complain "$where" "'$1' is no program; to continue a line, end the one before with \\"
		return
	elif ! path=$(PATH=$bin:$PATH:$SYSTEM_PATH type -P -- "$1") || [[ ! -x $path ]]; then
		complain "$where" "cannot find a program '$1' to run"
		return
	fi
	[[ ${1##*/} =~ $OUR_DAEMONS ]] && daemon=yes
	[[ $name ]] || choose_label "$@"
	if [[ ${line_of_label[$name]:-} ]]; then
		complain "$where" "$name is already on line ${line_of_label[$name]}"
		return
	fi
	line_of_label[$name]=$line
	label[count]=$name origin[count]=$where is_daemon[count]=$daemon
	first_word[count]=${#words[@]} setting_count[count]=${#settings[@]} word_count[count]=$#
	words+=("${settings[@]}" "$path" "${@:2}")
	count=$((count + 1))
}

end_line() {
	continued=
	((${#fields[@]})) && add_process "$file" "$start" "${fields[@]}"
	((count + mistakes <= MAX_PROCESSES)) ||
		die "$file:$start: over the limit of $MAX_PROCESSES processes" 2
}

read_file() {
	local file=$1 text line number=0 start fields=() continued='' gap='' problem LC_ALL=C

	[[ -e $file ]] || die "$file: no such file" 2
	[[ -r $file && ! -d $file ]] || die "$file: not a file that can be read" 2
	if IFS= read -r -d '' -n "$MAX_FILE_BYTES" text <"$file"; then
		((${#text} < MAX_FILE_BYTES)) || die "$file: over the limit of $MAX_FILE_BYTES bytes" 2
		die "$file: not UTF-8 text; if it is UTF-16, save it as UTF-8" 2
	fi
	text=${text//$'\xef\xbb\xbf'/} # files that were joined have several
	text=${text//$'\xc2\xa0'/ } # no-break spaces come with lines pasted from a web page
	[[ $text == *$'\n'* ]] || text=${text//$'\r'/$'\n'}
	while IFS= read -r line; do
		number=$((number + 1)) problem=
		((${#line} <= MAX_CONFIG_LINE_BYTES)) ||
			die "$file:$number: the line is over the limit of $MAX_CONFIG_LINE_BYTES bytes" 2
		# Blank lines and comments may stand between a backslash and the flags that follow it.
		if [[ $line =~ ^[[:space:]]*(#|$) ]]; then
			gap=$continued
			continue
		fi
		[[ $gap && ! $line =~ ^[[:space:]]*- ]] && end_line
		gap=
		[[ $continued ]] || fields=() start=$number
		split_line "${line%$'\r'}"
		if [[ $problem ]]; then
			complain "$file:$number" "$problem"
			fields=()
		fi
		[[ $continued ]] || end_line
	done <<<"$text"
	[[ $continued ]] && end_line
	((count + mistakes)) || complain "$file" 'it lists no process'
}

# Exports a process's variables and sets `argv`. For a subshell.
prepare_command() {
	local i=$1 setting

	argv=("${words[@]:first_word[i]+setting_count[i]:word_count[i]}")
	for setting in "${words[@]:first_word[i]:setting_count[i]}"; do
		export "${setting?}"
	done
}

check_command() {
	prepare_command "$1"
	exec timeout --kill-after 1 "$CHECK_S" "${argv[@]}" --check </dev/null 2>&1
}

# Reports every mistake in the file and exits if there is one; else prints the settings.
check_file() {
	local i said mistakes=0

	read_file "$1"
	for ((i = 0; i < count; i++)); do
		if [[ ! ${is_daemon[i]} ]]; then
			printf '%s (%s): another program, whose flags are not checked\n' "${label[i]}" "${origin[i]}"
		elif said=$(check_command "$i"); then
			printf '%s (%s): %s\n' "${label[i]}" "${origin[i]}" "${said//$'\n'/ }"
		else
			said=${said%$'\n'Try *}
			complain "${origin[i]}" "${said:-${label[i]} does not pass --check, and gives no reason}"
		fi
	done
	((mistakes == 0)) || exit 2
}
