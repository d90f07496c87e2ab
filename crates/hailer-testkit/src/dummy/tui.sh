# Draws an input box as Claude Code does, and logs every byte that it is sent.
# Files in its folder steer it: dialog, dialog-on-text, spinner, ticker and swallow (one Enter).
dir=$1 box= pasting= shown= ticks=0
rule=────────────────────────────────────────
stty -icanon -echo -icrnl -isig -ixon
printf '\033[?2004h'

draw() {
    local top='ready' frame
    [ -e "$dir/spinner" ] && top='✢ Working…'
    [ -e "$dir/ticker" ] && top="tick $((ticks += 1))"
    if [ -e "$dir/dialog" ]; then
        frame="$top\n$rule\n Do you want to proceed?\n ❯ 1. Yes\n   2. No"
    elif [ -n "$box" ]; then
        frame="$top\n$rule\n❯ $box\n$rule\n\033[3;3H"
    else
        frame="$top\n$rule\n❯ \033[2mTry \"something\"\033[0m\n$rule\n\033[3;3H"
    fi
    [ "$frame" = "$shown" ] || printf '\033[H\033[J%b' "$frame"
    shown=$frame
}

# A blocked reader of its own, since a `read` that times out may lose a byte. The ticks come between.
exec 3<&0
{
    while printf '\001'; do sleep 0.1; done &
    tee -a "$dir/keys" <&3
} | while IFS= read -r -n 1 -d '' key; do
    case $key in
    $'\001') draw ;;
    $'\033') pasting=escape ;;
    $'\177') box=${box%?} ;;
    $'\025') box= ;;
    $'\r')
        if [ -e "$dir/swallow" ]; then
            rm "$dir/swallow"
        elif [ ! -e "$dir/dialog" ]; then
            printf '%s\n' "$box" >>"$dir/submitted"
            box=
        fi
        ;;
    *)
        if [ -n "$pasting" ]; then
            [[ $key == [~A-Z] ]] && pasting=
        elif [ ! -e "$dir/dialog" ] || [ -e "$dir/opening" ]; then
            box+=$key
            [ -e "$dir/dialog-on-text" ] && mv "$dir/dialog-on-text" "$dir/dialog" && : >"$dir/opening"
        fi
        ;;
    esac
done
