--- Give a long text.
function long() return string.rep("0123456789", 9) end
