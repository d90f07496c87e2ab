-- Arguments: list, or view|write|attach|tab|split followed by a session's id and tty, or window.
-- window, tab and split end with the command that the new session runs.
-- write also takes a mark that the session's name must hold, and the text in HAILER_TEXT. Each starts with a colon,
-- so that neither is empty or looks like an option.
-- It prints "done", and the screens of the window's other sessions before and after, each after a record separator.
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
							return keyAge & " " & (rows of eachSession) & linefeed & (my textOf(eachSession))
						else if verb is "write" then
							set wanted to my afterColon(item 4 of argv)
							set payload to my afterColon(my textToWrite())
							if wanted is not "" and (name of eachSession) does not contain wanted then return ""
							set earlier to my othersText(eachWindow, sessionId)
							tell eachSession to write text payload newline no
							if earlier is not "" then delay 0.3
							return "done" & my separator() & earlier & my separator() & my othersText(eachWindow, sessionId)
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

-- iTerm2 gives `text` the code of AppleScript's `contents`, so on a loop's reference it may yield only the session.
on textOf(aSession)
	tell application id "com.googlecode.iterm2"
		set shownText to text of aSession
		if not my isText(shownText) then set shownText to text of shownText
	end tell
	return shownText
end textOf

on isText(something)
	try
		return class of something is text
	end try
	return false
end isText

-- A session's text includes its scrollback.
on lastPart(shownText)
	if (length of shownText) < 8000 then return shownText
	return text -8000 thru -1 of shownText
end lastPart

on othersText(aWindow, ownId)
	set gathered to ""
	tell application id "com.googlecode.iterm2"
		repeat with eachTab in tabs of aWindow
			repeat with eachSession in sessions of eachTab
				if ((unique id of eachSession) as text) is not ownId then set gathered to gathered & my lastPart(my textOf(eachSession)) & linefeed
			end repeat
		end repeat
	end tell
	return gathered
end othersText

on separator()
	return character id 30
end separator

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
