// Renewing a bond of ble-pair (docs/specs/ble-pair.md, "Renewal"; renewal.rs and table.rs).
//
// A bond is the number of times that it has been renewed. The attacker keeps every message and
// delivers it when and where it likes, but forges none: ble-pair-reconnection.vp stands for that.
// Either end may lose power or its link at any step, and a write may fail before or after it holds.

#define STEPS 5
#define LINKS 2

mtype = { IDLE, ACCEPTED, ASKED, ANSWERED, CHECKED }

byte central, peripheral  // What each end has stored.
byte requests             // Bit n is set if a Reconnect with the hint of bond n has been sent.
byte spent                // No bond below this may be stored, since each opens a Record.

// The central's one connection, and what has been sent that would pass there.
mtype state = IDLE
byte used
bool has_old_check, has_receipt

typedef Link {
	mtype state = IDLE
	byte bond         // Its copy of the table, and then the bond of this connection.
	bool is_current   // It has answered the request of the central's present connection.
	bool is_partner   // The central's present connection has accepted its Check.
	bool has_check    // The central has sent the Check that would pass here.
}
Link links[LINKS]

inline hang_up(link) {
	has_old_check = has_old_check || link.is_current
	link.state = IDLE; link.bond = 0
	link.is_current = false; link.is_partner = false; link.has_check = false
}

// BondTable::renew. It hangs up unless the bond is stored.
inline store(link, next) {
	if
	:: peripheral == next || peripheral + 1 == next ->
		if
		:: peripheral = next
		:: peripheral = next; hang_up(link)
		:: hang_up(link)
		fi
	:: else -> hang_up(link)
	fi
}

inline renew_central() {
	if
	:: central = used + 1; state = CHECKED
	:: central = used + 1; state = IDLE
	:: state = IDLE
	fi
}

active proctype Central() {
	byte n
	do
	:: atomic { central < STEPS ->
		state = ASKED; used = central; requests = requests | 1 << used
		has_old_check = false; has_receipt = false
		for (n : 0 .. LINKS - 1) { links[n].is_current = false; links[n].is_partner = false }
		n = 0
	}
	:: atomic { state == ASKED && has_old_check -> renew_central() }
	:: atomic { state == ASKED ->
		select (n : 0 .. LINKS - 1)
		if
		:: links[n].is_current ->
			renew_central()
			links[n].has_check = state == CHECKED; links[n].is_partner = state == CHECKED
		:: else
		fi
		n = 0
	}
	:: atomic { state == CHECKED && has_receipt -> spent = (spent > used -> spent : used + 1) }
	od
}

#define link links[_pid - 1]

active [LINKS] proctype Peripheral() {
	do
	:: atomic { link.state == IDLE -> link.state = ACCEPTED; link.bond = peripheral }
	:: atomic { link.state == ACCEPTED ->
		if
		:: requests >> link.bond & 1
		:: requests >> link.bond & 2 -> link.bond++; store(link, link.bond)
		:: hang_up(link)
		fi
		if
		:: link.state != IDLE ->
			link.state = ANSWERED
			if
			:: state == ASKED && used == link.bond -> link.is_current = true
			:: skip
			fi
		:: else
		fi
	}
	:: atomic { link.state == ANSWERED && link.has_check ->
		store(link, link.bond + 1)
		if
		:: link.state != IDLE ->
			link.state = CHECKED
			has_receipt = has_receipt || link.is_partner
			spent = (spent > link.bond -> spent : link.bond + 1)
		:: else
		fi
	}
	:: atomic { hang_up(link) }
	od
}

// It looks once, at any moment.
active proctype Observer() {
	atomic {
		skip
		assert(central == peripheral || central == peripheral + 1)  // query: the next hint fits
		assert(central >= spent && peripheral >= spent)  // query: forward secrecy
	}
}

// twin: the peripheral catches up without storing
// - link.bond++; store(link, link.bond)
// + link.bond++
// breaks: the next hint fits

// twin: the table stores a bond without a look at the one that it has
// - peripheral == next || peripheral + 1 == next
// + true
// breaks: forward secrecy

// twin: the central sends a Record before the receipt
// - state == CHECKED && has_receipt
// + state == CHECKED
// breaks: forward secrecy
