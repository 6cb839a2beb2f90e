-- The arguments are the seconds to wait, the heading, the text and the buttons. None of them is run as code.
on run argv
	set patience to (item 1 of argv) as integer
	set heading to item 2 of argv
	set question to item 3 of argv
	set choices to items 4 thru -1 of argv
	activate
	try
		set outcome to display dialog question with title heading buttons choices default button 2 cancel button 1 giving up after patience
	on error number -128
		return ""
	end try
	return button returned of outcome
end run
