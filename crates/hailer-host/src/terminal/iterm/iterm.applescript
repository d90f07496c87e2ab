-- Arguments: list, or view|write|attach|tab|split followed by a session's id and tty, or window.
-- window, tab and split end with the command that the new session runs.
-- write also takes a mark that the session's name must hold, and the text in HAILER_TEXT. Each starts with a colon,
-- so that neither is empty or looks like an option.
on run argv
	set verb to item 1 of argv
	if not (application id "com.googlecode.iterm2" is running) then return ""
	set listing to ""
	tell application id "com.googlecode.iterm2"
		if verb is "window" then
			create window with default profile command (item 2 of argv)
			return "done"
		end if
		repeat with eachWindow in windows
			repeat with eachTab in tabs of eachWindow
				repeat with eachSession in sessions of eachTab
					set sessionId to (unique id of eachSession) as text
					set sessionTty to (tty of eachSession) as text
					if verb is "list" then
						set listing to listing & sessionId & "|" & sessionTty & "|" & (name of eachSession) & linefeed
					else if sessionId is (item 2 of argv) and sessionTty is (item 3 of argv) then
						if verb is "view" then
							set keyAge to "away"
							if frontmost and (unique id of current session of current window) is sessionId then set keyAge to my idleSeconds()
							return keyAge & " " & (rows of eachSession) & linefeed & (text of eachSession)
						else if verb is "write" then
							set wanted to my afterColon(item 4 of argv)
							set payload to my afterColon(my textToWrite())
							if wanted is not "" and (name of eachSession) does not contain wanted then return ""
							tell eachSession to write text payload newline no
						else if verb is "tab" then
							tell eachWindow to create tab with default profile command (item 4 of argv)
						else if verb is "split" then
							tell eachSession to split vertically with default profile command (item 4 of argv)
						else
							select eachWindow
							select eachTab
							select eachSession
							activate
						end if
						return "done"
					end if
				end repeat
			end repeat
		end repeat
	end tell
	return listing
end run

on afterColon(argument)
	if (length of argument) is 1 then return ""
	return text 2 thru -1 of argument
end afterColon

on textToWrite()
	return do shell script "printf %s \"$HAILER_TEXT\"" without altering line endings
end textToWrite

on idleSeconds()
	return do shell script "/usr/sbin/ioreg -c IOHIDSystem | /usr/bin/awk '/HIDIdleTime/ { print int($NF / 1000000000); exit }'"
end idleSeconds
