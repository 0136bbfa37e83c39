// A device's stored OSCORE context (RFC 8613, appendix B.1.1; pqair-edhoc's client/stored.rs).
//
// The application calls save, restore and forget in any order or never, and power fails at any
// time. A write that fails leaves the old record or the new, as pqair-storage's tests show.

#define CONTEXTS 2
#define RESERVE 4
#define SEQUENCE_END 16

typedef Record {
	byte key  // Which handshake made the context, or 0 for none.
	byte end
}
Record flash, ram

byte sequence
bool is_stored, is_written
byte handshakes
byte unused[CONTEXTS + 1]  // For each key, one more than the highest number that it has sealed under.

#define min(a, b) (a < b -> a : b)
#define NEXT_END min(sequence + RESERVE, SEQUENCE_END)

inline clear() {
	ram.key = 0; ram.end = 0; sequence = 0; is_stored = false
}

inline write() {
	ram.end = min(NEXT_END, ram.end)
	if
	:: flash.key = ram.key; flash.end = NEXT_END; is_written = true
	:: flash.key = ram.key; flash.end = NEXT_END; is_written = false
	:: is_written = false
	fi
	if
	:: is_written -> ram.end = NEXT_END; is_stored = true
	:: else
	fi
}

active proctype Device() {
	do
	// A handshake.
	:: atomic { handshakes < CONTEXTS ->
		clear(); handshakes++; ram.key = handshakes; ram.end = SEQUENCE_END
	}
	// A request.
	:: atomic { sequence < ram.end ->
		assert(sequence >= unused[ram.key])  // query: no nonce comes twice
		sequence++; unused[ram.key] = sequence
	}
	// Client::save.
	:: atomic { ram.key && !(is_stored && (sequence + RESERVE / 2 <= ram.end || ram.end == SEQUENCE_END)) ->
		write()
	}
	// Client::restore.
	:: atomic { !ram.key && flash.key && flash.end < SEQUENCE_END ->
		ram.key = flash.key; sequence = flash.end; ram.end = sequence
		write()
		if
		:: !is_written -> clear()
		:: else
		fi
	}
	// Client::forget.
	:: atomic { clear(); flash.key = 0; flash.end = 0 }
	// A reset, an expiry, or a forget that could not erase.
	:: atomic { clear() }
	od
}

// twin: a write that fails is taken to have left the old record
// - ram.end = min(NEXT_END, ram.end)
// + skip
// breaks: no nonce comes twice

// limit: older contents are put back in the flash
// - clear(); flash.key = 0; flash.end = 0
// + clear(); flash.end = RESERVE
// breaks: no nonce comes twice
