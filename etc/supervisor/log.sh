# shellcheck shell=bash disable=SC2034,SC2154 # variables are shared with the other parts
# Labels lines, and writes them to the bounded log and to the screen.

readonly MAX_LOG_BYTES=2097152

open_log() {
	exec {log}>>"$dir/muster.log"
	log_bytes=$(stat -c %s "$dir/muster.log")
}

keep_line() {
	log_bytes=$((log_bytes + ${#1} + 1))
	if ((log_bytes > MAX_LOG_BYTES)) && mv -f "$dir/muster.log" "$dir/muster.log.1"; then
		exec {log}>&-
		open_log
		log_bytes=$((log_bytes + ${#1} + 1))
	fi
	printf '%s\n' "$1" >&"$log"
} 2>/dev/null # a full disk must not stop the stack

# Standard output does not block: what a stalled screen cannot take is only in the file.
show_line() {
	((unshown)) && printf 'muster: %d lines are only in %s\n' "$unshown" "$dir/muster.log" && unshown=0
	printf '%s\n' "$1" || unshown=$((unshown + 1))
} 2>/dev/null

# Takes a label, a colour and a line.
log_line() {
	local text=${3%$'\r'} time name level='' LC_ALL=C
	local -A shade=([debug]=2 [info]=32 [warning]=33 [error]='1;31')

	text=${text//$'\t'/ }
	text=${text//[[:cntrl:]]/?}
	text=${text//$'\xc2'[$'\x80'-$'\x9f']/?}
	[[ $text == ????-??-??T??:??:??Z\ * ]] && text=${text:21}
	[[ $text =~ ^(debug|info|warning|error): ]] && level=${BASH_REMATCH[1]}
	TZ=UTC0 printf -v time '%(%FT%TZ)T' -1
	printf -v name '%-*s' "$label_width" "$1"
	keep_line "$time $name | $text"
	[[ $quiet && $level != warning && $level != error ]] && return
	if [[ $coloured ]]; then
		[[ $level ]] && text=$'\e['${shade[$level]}m$level$'\e[0m'${text#"$level"}
		name=$'\e['$2m$name$'\e[0m'
	fi
	show_line "$time $name | $text"
}

say() {
	log_line muster 1 "$1: $2"
}
