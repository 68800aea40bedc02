# shellcheck shell=bash disable=SC2034,SC2154 # variables are shared with the other parts
# A keeper is the subshell that sees one run of one process through and posts its events.

readonly MAX_LINE_BYTES=2000 # below PIPE_BUF, so that events never mix

post() {
	printf '%s\n' "$1 $index $self ${2:-}" >&"$events"
}

relay_output() {
	local line LC_ALL=C

	while IFS= read -r -n "$MAX_LINE_BYTES" line || [[ $line ]]; do
		[[ $line ]] && post log "$line"
	done
}

relay_readiness() {
	local line LC_ALL=C

	read -r -n "$MAX_LINE_BYTES" line && post ready "${line#ready}"
}

become_process() {
	# Looked up first, because the line may set PATH.
	local launcher=("$(type -P env)" --default-signal "$(type -P setpriv)" --pdeathsig KILL
		"$(type -P setsid)" --)

	trap - TERM
	post started "$BASHPID"
	exec {events}>&- {output}>&- {drained}<&-
	prepare_command "$index"
	exec "${launcher[@]}" "${argv[@]}"
}

# Runs a process in a session of its own, and reports what becomes of it.
keep() {
	local index=$1 self=$BASHPID output drained child status

	trap '' TERM
	exec {log}>&- {lifeline}>&- {ready}>&- >/dev/null 2>&1
	coproc relay { relay_output; }
	# shellcheck disable=SC2154 # coproc sets it
	local relay_pid=$relay_PID to_relay=${relay[1]}
	exec {output}>&"$to_relay" {drained}<&"${relay[0]}" {to_relay}>&-
	if [[ ${is_daemon[index]} ]]; then
		MUSTER_READY_FD=3 become_process 3> >(relay_readiness) >&"$output" 2>&1 {lock}>&- &
	else
		become_process >&"$output" 2>&1 {lock}>&- &
	fi
	child=$!
	exec {output}>&-
	wait "$child"
	status=$?
	kill -KILL -- "-$child"
	# Its last words come first, unless something that left its session holds the pipe open.
	read -r -t 2 -u "$drained"
	(($? > 128)) && kill -KILL "$relay_pid"
	wait "$relay_pid"
	post ended "$status"
}
