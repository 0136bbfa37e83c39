// The sequence numbers that gateways reserve for one context, in a store that may be restored from a
// backup (docs/reference/stored-contexts.md, "Nonces"; `reserve` in coap/stored/contexts.rs).

#define TICKS 40
#define RESERVE 2
// No reservation is made while the last one is this far ahead of the clock.
#define AHEAD 4

byte clock
byte reserved = RESERVE, backup = RESERVE
byte unused = RESERVE  // No gateway has ever been given a number from here on.

active proctype Store() {
	do
	:: atomic { clock < TICKS -> clock++ }
	:: atomic { reserved < clock + AHEAD ->
		reserved = (reserved > clock -> reserved : clock)
		assert(reserved >= unused)  // query: no nonce comes twice
		reserved = reserved + RESERVE; unused = reserved
	}
	:: atomic { backup = reserved }
	// Assumed: a restore takes longer than the reservations can be ahead.
	:: atomic { clock < TICKS -> reserved = backup; clock = clock + AHEAD + RESERVE }
	od
}

// twin: a reservation ignores the clock
// - (reserved > clock -> reserved : clock)
// + reserved
// breaks: no nonce comes twice

// twin: reservations may run far ahead of the clock
// - reserved < clock + AHEAD
// + reserved < TICKS
// breaks: no nonce comes twice
