// One OSCORE context among two gateways and their store (docs/reference/stored-contexts.md;
// pqair-gateway's coap/stored and listener/storing.rs, and pqair-edhoc's server/channel.rs).
//
// The attacker gives any request that the device has made to either gateway, at any time and again.
// A gateway may die at any step, and the store may be set back to any earlier moment.
//
// Each search follows one of the requests, and lets the others pass every replay window. The store's
// `highest` is left out too. Both only give the attacker more.

#define SQLITE 0
#define REQUESTS 3

mtype = { IDLE, ARRIVED, TAKEN, CLEARED }

typedef Gateway {
	mtype step = IDLE
	byte request
	bool has_copy
	bool is_owner, was_owner  // Whether the store has this copy's claim, and whether the backup has.
	bool is_stale             // The store's count of its heartbeats has been wrong since that claim.
	bool knows_window
	bool refuses              // Whether its replay window refuses the request that is followed.
	byte first                // The first request that may carry this copy's Echo value, or 0 for none.
	// Whether NAME-takeovers has grown since the request arrived, and since the last confirmed one did.
	bool has_grown, must_ask
}
Gateway gateways[2]

byte made      // How many requests the device has made.
byte followed
bool has_run   // Its answer has used its nonce, too.

inline drop_copy(it) {
	it.has_copy = false; it.is_owner = false; it.was_owner = false; it.is_stale = false
	it.knows_window = false; it.refuses = false; it.first = 0; it.must_ask = false
}

inline die(it) {
	drop_copy(it); it.step = IDLE; it.request = 0; it.has_grown = false
}

#define own gateways[id]
#define other gateways[1 - id]
#define IS_HELD (own.is_owner && !own.is_stale)

// Channel::open.
inline open() {
	if
	:: own.first && own.request >= own.first ->
		own.knows_window = true; own.first = 0
		own.refuses = own.refuses || followed < own.request
	:: skip
	fi
	own.first = (own.knows_window || own.first -> own.first : made)
	own.refuses = own.refuses || own.request == followed
	if
	:: own.knows_window && own.request == followed ->
		assert(!has_run)  // query: no request runs twice
		has_run = true
	:: else
	fi
}

proctype Listener(bit id) {
	byte choice
	do
	:: atomic { own.step == IDLE && made ->
		select (choice : 0 .. made - 1)
		if
		:: own.refuses && choice == followed
		:: else ->
			own.request = choice
			own.step = (SQLITE && own.has_copy && !own.must_ask -> CLEARED : ARRIVED)
		fi
		choice = 0
	}
	:: atomic { own.step == ARRIVED ->
		if
		:: IS_HELD -> own.step = CLEARED
		:: else ->
			drop_copy(own); own.has_copy = true
			own.is_owner = true; other.is_owner = false; own.step = TAKEN
		fi
	}
	:: atomic { own.step == TAKEN ->
		other.must_ask = SQLITE && other.has_copy; other.has_grown = SQLITE && other.step != IDLE
		own.step = CLEARED
	}
	:: atomic { own.step == CLEARED ->
		open()
		own.must_ask = own.has_grown; own.has_grown = false; own.request = 0; own.step = IDLE
	}
	:: atomic { die(own) }
	od
}

inline back_up(it) {
	it.was_owner = it.is_owner
}

// Assumed: each gateway beats, or notices a pause, between a backup and its restore. With SQLite the
// gateways are stopped.
inline restore(it) {
	it.is_owner = it.was_owner; it.is_stale = it.is_owner
#if SQLITE
	die(it)
#endif
}

init {
	atomic {
		// The first gateway has shaken hands.
		gateways[0].has_copy = true; gateways[0].is_owner = true; gateways[0].knows_window = true
		select (followed : 0 .. REQUESTS - 1)
		run Listener(0); run Listener(1)
	}
	do
	:: atomic { made < REQUESTS -> made++ }
	:: atomic { back_up(gateways[0]); back_up(gateways[1]) }
	:: atomic { restore(gateways[0]); restore(gateways[1]) }
	od
}

// variant: with SQLite, where a gateway asks the store only after another's takeover
// - #define SQLITE 0
// + #define SQLITE 1

// twin: a gateway that has a copy does not ask who owns it
// - :: IS_HELD
// + :: own.has_copy
// breaks: no request runs twice

// twin: Echo does not close the replay window
// - followed < own.request
// + false
// breaks: no request runs twice

// twin: a gateway ignores the count of its heartbeats
// - && !own.is_stale
// +
// breaks: no request runs twice

// twin: with SQLite, a gateway reads the count of takeovers only after the store's answer
// - #define SQLITE 0
// + #define SQLITE 1
// - own.must_ask = own.has_grown
// + own.must_ask = false
// breaks: no request runs twice
