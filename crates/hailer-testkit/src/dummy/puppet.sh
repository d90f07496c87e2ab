#!/bin/bash
# Passes for Claude Code on the PATH: it logs how it was started, keeps a session record and runs hailer's
# start hook. Files in its folder steer it: crash, hang, hide and ignore-term.
dir=@DIR@
if [ -e "$dir/$$.variables" ]; then
    . "$dir/$$.variables"
elif [ -e "$dir/hide" ]; then
    export -p >"$dir/$$.variables"
    exec /usr/bin/env -i "$0" "$@"
fi
printf '%s\0' "$PWD" "$SECRET" "$@" >"$dir/$$.arguments"
echo $$ >>"$dir/pids"
[ -e "$dir/crash" ] && echo 'no such model' && exit 7
[ -e "$dir/hang" ] && echo 'Please log in' && exec cat
[ -e "$dir/ignore-term" ] && trap '' TERM

id=session-$$
for word in "$@"; do
    case $word in
    --) break ;;
    --resume=*) id=${word#*=} ;;
    esac
done
start=$(cut -d' ' -f22 /proc/$$/stat 2>/dev/null || LC_ALL=C TZ=UTC ps -o lstart= -p $$)
mkdir -p ~/.claude/sessions
printf '{"pid":%s,"procStart":"%s","sessionId":"%s","status":"idle"}' $$ "$start" "$id" \
    >~/.claude/sessions/$$.json
echo '{}' >"$dir/$id.jsonl"
printf '{"session_id":"%s","transcript_path":"%s"}' "$id" "$dir/$id.jsonl" |
    CLAUDE_PID=$$ CLAUDE_CODE_SESSION_ID=$id hailer hook SessionStart >/dev/null
echo "ready as $id"
while read -r _; do :; done
