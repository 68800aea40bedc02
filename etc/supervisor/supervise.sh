# shellcheck shell=bash disable=SC2034,SC2154 # variables are shared with the other parts
# The event loop, which decides what starts and stops when.

readonly READY_MS=30000 STOP_MS=10000 TICK_MS=500
readonly BACKOFF_FIRST_MS=250 BACKOFF_LAST_MS=10000 STEADY_MS=10000

# One entry per process, as it runs. The states: pending, starting, running, waiting (to be
# restarted), stopping, stopped.
declare -a state=() keeper=() pid=() since=() deadline=() backoff=() restarts=() detail=()

write_status() {
	local i

	{
		echo "$phase $$ $file"
		for ((i = 0; i < count; i++)); do
			echo "${label[i]} ${state[i]} ${pid[i]:--} ${since[i]} ${restarts[i]} ${detail[i]}"
		done
	} >"$dir/muster.status.new" && mv -f "$dir/muster.status.new" "$dir/muster.status"
} 2>/dev/null

# Takes an index, a state, and how long it may last.
enter() {
	state[$1]=$2 since[$1]=$now changed=yes
	unset "deadline[$1]"
	[[ ${3:-} ]] && deadline[$1]=$((now + $3))
}

signal_process() {
	[[ ${pid[$1]} ]] && { kill "-$2" -- "-${pid[$1]}" || kill "-$2" "${pid[$1]}"; } 2>/dev/null
}

start_process() {
	keep "$1" </dev/null &
	keeper[$1]=$! detail[$1]=
	enter "$1" starting "$READY_MS"
}

begin_stop() {
	[[ $phase == stopping ]] && return
	say "$1" "$2"
	phase=stopping changed=yes
	[[ $1 == error ]] && verdict=1
}

on_started() {
	pid[$1]=$2 changed=yes
	printf '%s\n' "$1 $2" >&"$lifeline"
	if [[ ${state[$1]} == stopping ]]; then
		signal_process "$1" TERM
	elif [[ ! ${is_daemon[$1]} ]]; then
		enter "$1" running
	fi
}

on_ready() {
	[[ ${state[$1]} == starting ]] || return
	detail[$1]=${2# }
	detail[$1]=${detail[$1]//[[:cntrl:]]/?}
	enter "$1" running
}

on_ended() {
	local i=$1 how="exited with status $2" signal

	(($2 > 128)) && signal=$(kill -l "$2" 2>/dev/null) && how="was killed by SIG$signal"
	pid[i]='' keeper[i]='' detail[i]=$how
	printf '%s\n' "$i" >&"$lifeline"
	if [[ $phase == starting && ${state[i]} == starting ]]; then
		begin_stop error "${origin[i]}: ${label[i]} $how before it was ready"
	elif [[ $phase == stopping ]]; then
		if (($2 == 0 || $2 == 143)); then
			say info "${label[i]} has stopped"
		else
			say warning "${label[i]} $how"
		fi
	fi
	if [[ $phase == stopping ]]; then
		enter "$i" stopped
		return
	fi
	[[ ${state[i]} == running ]] && ((now - since[i] >= STEADY_MS)) && backoff[i]=$BACKOFF_FIRST_MS
	say warning "${label[i]} $how; restarting it in ${backoff[i]} ms"
	enter "$i" waiting "${backoff[i]}"
	backoff[i]=$((backoff[i] * 2 < BACKOFF_LAST_MS ? backoff[i] * 2 : BACKOFF_LAST_MS))
}

on_deadline() {
	local i=$1

	unset "deadline[i]"
	[[ $phase == stopping && ${state[i]} != stopping ]] && return
	case ${state[i]} in
	waiting)
		restarts[i]=$((restarts[i] + 1))
		start_process "$i"
		;;
	starting)
		local late="${origin[i]}: ${label[i]} was not ready within $((READY_MS / 1000)) s"

		if [[ $phase == starting ]]; then
			begin_stop error "$late"
		else
			say warning "$late"
			signal_process "$i" KILL
		fi
		;;
	stopping)
		say warning "${label[i]} has not stopped within $((STOP_MS / 1000)) s; killing it"
		signal_process "$i" KILL
		;;
	esac
}

on_event() {
	[[ $1 == stop\ * ]] && begin_stop info "stopping on ${1#stop }"
	[[ $1 =~ ^([a-z]+)\ ([0-9]+)\ ([0-9]+)\  ]] || return

	local kind=${BASH_REMATCH[1]} i=${BASH_REMATCH[2]} from=${BASH_REMATCH[3]}
	local text=${1:${#BASH_REMATCH[0]}} colours=(36 35 34 96 95 94)

	if [[ $kind == log ]]; then
		log_line "${label[i]}" "${colours[i % ${#colours[@]}]}" "$text"
	elif [[ $from == "${keeper[i]}" ]]; then
		case $kind in
		started) on_started "$i" "$text" ;;
		ready) on_ready "$i" "$text" ;;
		ended) on_ended "$i" "$text" ;;
		esac
	fi
}

# A process killed with SIGKILL posts nothing, so look for those.
on_tick() {
	local i parent

	read -r parent <"/proc/$BASHPID/stat"
	read -r _ parent _ <<<"${parent##*) }"
	((parent == $$)) || begin_stop warning 'muster was killed; stopping its processes'
	for ((i = 0; i < count; i++)); do
		[[ ${keeper[i]} ]] || continue
		kill -0 "${keeper[i]}" 2>/dev/null && continue
		# Its report may still be in the queue.
		read -r -t 0 -u "$events" && return
		signal_process "$i" KILL
		on_ended "$i" 137
	done
}

announce_readiness() {
	local i text="$count processes in $dir"

	for ((i = 0; i < count; i++)); do
		[[ ${words[first_word[i] + setting_count[i]]} == */fleetd ]] && text+="; the API is at ${detail[i]##* }"
	done
	phase=running
	write_status
	say info "ready: $text"
	printf 'ready %s\n' "$text" 1>&"$ready" 2>/dev/null
	exec {ready}>&- {ready}>/dev/null
	[[ $systemd ]] && NOTIFY_SOCKET=$systemd systemd-notify --ready
}

# Starts the next process once the one before is ready, or stops it once the one after has ended.
advance() {
	local i

	if [[ $phase == starting ]]; then
		for ((i = 0; i < count; i++)); do
			[[ ${state[i]} == pending ]] && start_process "$i"
			[[ ${state[i]} == starting ]] && return
		done
		announce_readiness
	elif [[ $phase == stopping ]]; then
		for ((i = count - 1; i >= 0; i--)); do
			[[ ${keeper[i]} ]] || continue
			[[ ${state[i]} == stopping ]] && return
			enter "$i" stopping "$STOP_MS"
			signal_process "$i" TERM
			return
		done
		phase=stopped
	fi
}

# Sets `event`, or fails at the next deadline.
await_event() {
	local due wait_ms=$TICK_MS seconds first='' LC_ALL=C

	for due in "${deadline[@]}"; do
		((due - now < wait_ms)) && wait_ms=$((due - now < 10 ? 10 : due - now))
	done
	printf -v seconds '0.%03d' "$wait_ms"
	# A read can time out after it has taken a whole line, and the newline is then lost without a
	# trace. So only the first byte is awaited: the rest was written with it.
	IFS= read -r -N 1 -t "$seconds" -u "$events" first
	[[ $first ]] && IFS= read -r -u "$events" event && event=$first$event
}

# Learns each process's id, and kills all that is left if its input ends without a goodbye.
stand_guard() {
	local index id groups=()

	trap '' TERM
	exec {ready}>&- >/dev/null 2>&1
	while read -r index id; do
		[[ $index == goodbye ]] && return
		groups[index]=$id
	done
	for id in "${groups[@]}"; do
		[[ $id ]] && kill -KILL -- "-$id"
	done
	rm -f "$dir"/muster.{events,status,status.new}
	kill -KILL 0
}

supervise() {
	local i phase=starting verdict=0 changed=yes unshown=0 label_width=6 next_tick=0
	local now event log log_bytes lifeline terminated=

	trap '' INT HUP PIPE XFSZ
	trap 'terminated=yes' TERM
	exec {lifeline}> >(stand_guard)
	open_log
	read_clock
	for ((i = 0; i < count; i++)); do
		keeper[i]='' pid[i]='' detail[i]='' restarts[i]=0 backoff[i]=$BACKOFF_FIRST_MS
		enter "$i" pending
		((${#label[i]} > label_width)) && label_width=${#label[i]}
	done
	say info "starting $file"
	while true; do
		if [[ $changed ]]; then
			advance
			[[ $phase == stopped ]] && break
			write_status
			changed=
		fi
		await_event || event=
		read_clock
		[[ $terminated ]] && begin_stop info 'stopping on SIGTERM'
		on_event "$event"
		for i in "${!deadline[@]}"; do
			((deadline[i] <= now)) && on_deadline "$i"
		done
		if ((now >= next_tick)); then
			next_tick=$((now + TICK_MS - 10))
			on_tick
		fi
	done
	say info 'stopped'
	rm -f "$dir"/muster.{events,status,status.new}
	echo goodbye >&"$lifeline"
	wait
	return "$verdict"
}
