-- ARGV: the sale, then order ids.
local head, length = line()
return head and { head, length, tickets_of({ unpack(ARGV, 2) }) } or { 0, 0, {} }
