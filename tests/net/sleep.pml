/* Sleeping and waking, as in net/src/rings: no message, credit or wake() is ever left waiting for
 * a node that sleeps. A lost wake-up shows as a state in which nobody can move.
 *
 * A stamp is the only store that is not sequentially consistent. It waits in its sender's store
 * buffer until the sender fences, the receiver fences it, or for as long as the hardware likes.
 * Spinning and yielding (rings/spinner.hpp) only read this state, and may end at any moment, so
 * they need no steps here.
 * Each FAULT_ macro removes one step, and the checker must then find the lost wake-up. */

#define NODES 3
#define RECEIVER 2
#define RING 2
#define ASLEEP 1
#define WOKEN 2
#ifdef TWO_SENDERS
#define messages(sender) 1
#else
#define messages(sender) (sender == 0 -> 3 : 0)
#endif

byte callers[NODES], signals[NODES];       /* Doorbell */
bool in_futex[NODES];
byte stamps[2], buffered[2], consumed[2];  /* Ring, from each sender */
bool watched[2], wants_room[2];
bool outside_work;

inline drain_store_buffer(sender) {
  d_step { stamps[sender] = stamps[sender] + buffered[sender]; buffered[sender] = 0 }
}

inline ring(node, caller) {
  callers[node] = callers[node] | (1 << caller);
  if
  :: signals[node] & ASLEEP ->
     d_step { old = signals[node]; signals[node] = old & WOKEN };
     d_step { in_futex[node] = in_futex[node] && !(old & ASLEEP); old = 0 }
  :: else
  fi
}

inline sleep(node) {
  d_step { old = signals[node]; signals[node] = old | ASLEEP };
  if
#ifdef FAULT_NO_LOOK_AT_CALLERS
  :: old == 0 ->
#else
  :: old == 0 && callers[node] == 0 ->
#endif
     in_futex[node] = (signals[node] == ASLEEP);
     !in_futex[node]
  :: else -> old = 0
  fi;
  signals[node] = signals[node] & WOKEN
}

#ifdef TWO_SENDERS
active [2] proctype sender() {
#else
active proctype sender() {
#endif
  byte sent, credit, old;
  do
  :: sent < messages(_pid) && sent - credit < RING ->
     d_step { buffered[_pid]++; sent++ };
     if
     :: !watched[_pid] -> drain_store_buffer(_pid); ring(RECEIVER, _pid)
     :: else
     fi
  :: sent < messages(_pid) && sent - credit == RING ->
     callers[_pid] = 0;
     credit = consumed[_pid];
     if
     :: sent - credit == RING ->
        drain_store_buffer(_pid);
        wants_room[_pid] = true;
        if
#ifndef FAULT_NO_LOOK_AT_CREDIT
        :: consumed[_pid] > credit
#endif
        :: else -> sleep(_pid)
        fi
     :: else
     fi
  :: sent == messages(_pid) -> break
  od
}

active proctype receiver() {
  byte peer, old, rang;
  bool work_done;
  do
  :: /* poll */
     d_step { rang = rang | callers[RECEIVER]; callers[RECEIVER] = 0 };
     for (peer : 0 .. 1) {
       do
       :: (watched[peer] || rang & (1 << peer)) && stamps[peer] > consumed[peer] ->
          consumed[peer]++;
          if
          :: wants_room[peer] -> wants_room[peer] = false; ring(peer, RECEIVER)
          :: else
          fi;
          if
          :: watched[peer] = true
          :: skip
          fi
       :: else -> break
       od
     };
     atomic { rang = 0; peer = 0; work_done = outside_work };
     if
     :: work_done && consumed[0] == messages(0) && consumed[1] == messages(1) -> break
     :: else
     fi;

     /* wait: stop watching, then sleep */
     old = watched[0];
     watched[0] = false;
     old = old | (watched[1] << 1);
     watched[1] = false;
     if
     :: old ->
#ifndef FAULT_NO_REMOTE_FENCE
        drain_store_buffer(0);
        drain_store_buffer(1);
#endif
#ifndef FAULT_NO_LOOK_AT_RINGS
        rang = old & (stamps[0] > consumed[0]);
        rang = rang | (old & ((stamps[1] > consumed[1]) << 1));
#endif
        old = 0
     :: else
     fi;
     if
     :: rang == 0 -> sleep(RECEIVER)
     :: else
     fi;
     signals[RECEIVER] = signals[RECEIVER] & ASLEEP
  od
}

active proctype other_thread() {
  byte old;
  outside_work = true;
  d_step { old = signals[RECEIVER]; signals[RECEIVER] = old | WOKEN };
#ifndef FAULT_NO_FUTEX_WAKE
  in_futex[RECEIVER] = in_futex[RECEIVER] && old != ASLEEP
#endif
}

active proctype hardware() {
end:
  do
  :: atomic { buffered[0] > 0 -> buffered[0]--; stamps[0]++ }
  :: atomic { buffered[1] > 0 -> buffered[1]--; stamps[1]++ }
  od
}
