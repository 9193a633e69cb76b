-- ARGV: the sale, then order ids. Returns the queue's head and length, and those orders' tickets.
local head, length = head_and_length()
return head and { head, length, tickets_of({ unpack(ARGV, 2) }) } or { 0, 0, {} }
