#include "pqair_nimble.h"

#include "host/ble_hs.h"
#include "nimble/nimble_port.h"

#define HAS_CHANNELS (MYNEWT_VAL(BLE_L2CAP_COC_MAX_NUM) > 0)
#define NEVER UINT64_MAX

enum {
  PATIENCE_MS = 30000,
  /* How long a central has to read why the pairing failed. */
  LINGER_MS = 1000,
  /* NimBLE does not say when it has buffers again. */
  RETRY_MS = 10,
  /* The clock must be read at least once before its 32 bits wrap. */
  LONGEST_SLEEP_MS = 600000,
  /* Buffers that a frame may need on its way out, with some left for what comes in. */
  FREE_BUFFERS = 8,
  /* An SDU that fills one packet of the link. */
  SDU_LEN = 245,
};

static const pqair_nimble_config *config;
static pqair_backoff backoff;
static pqair_bond_table table;
static pqair_pairing pairing;

/* Guards all that is here. Only the host's task calls into NimBLE while it holds this, so it cannot
 * deadlock with NimBLE's own lock. */
static struct ble_npl_mutex mutex;
static struct ble_npl_event work;
static struct ble_npl_callout timer;
static uint16_t notify_handle;
static uint8_t address_type;
/* Each holds nothing between calls. */
static uint8_t frame[PQAIR_BLE_MAX_FRAME_LEN], message[PQAIR_BLE_MAX_MESSAGE_LEN];

static struct session {
  uint16_t handle;
  bool has_begun, awaits_receipt;
  uint64_t leave_at;
  struct ble_l2cap_chan *channel;
  bool is_stalled;
} session;
static const struct session NO_SESSION = {.handle = BLE_HS_CONN_HANDLE_NONE, .leave_at = NEVER};

static void lock(void) { ble_npl_mutex_pend(&mutex, BLE_NPL_TIME_FOREVER); }

/* Has the host's task act on whatever has changed, and passes `result` on. */
static int unlock(int result) {
  ble_npl_eventq_put(nimble_port_get_dflt_eventq(), &work);
  ble_npl_mutex_release(&mutex);
  return result;
}

#define LOCKED(call) (config ? (lock(), unlock(call)) : PQAIR_ERROR_STATE)

static uint64_t now_ms(void) {
  static uint64_t ticks;
  ticks += (uint32_t)(ble_npl_time_get() - (uint32_t)ticks);
  return ticks * 1000 / ble_npl_time_ms_to_ticks32(1000);
}

static void fail(int error) {
  pqair_pairing_wipe(&pairing);
  session.leave_at = 0;
  config->event(&(pqair_event){.kind = PQAIR_EVENT_FAILED, .error = error});
}

/* Says whether the service is this connection's. Its first frame or its channel makes the pairing. */
static bool begin(uint16_t handle, pqair_ble_link link) {
  if (session.handle != handle && session.has_begun) return false;
  if (session.has_begun) return !link.l2cap && !session.channel;
  uint64_t now = now_ms();
  session = (struct session){.handle = handle, .has_begun = true, .leave_at = now + PATIENCE_MS};
  int status = pqair_ble_init_with_table(&pairing, config->pairing, &table, config->buffer, now);
  if (status > 0 && config->prepare) status = config->prepare(&pairing);
  if (status >= 0) status = pqair_ble_start(&pairing, &link);
  if (status < 0) fail(status);
  return true;
}

static void receive(const struct os_mbuf *bytes) {
  uint16_t len;
  /* A value that is too long is dropped, as one that was lost would be. */
  if (ble_hs_mbuf_to_flat(bytes, frame, sizeof frame, &len)) return;
  pqair_ble_receive(&pairing, (pqair_bytes){frame, len}, now_ms());
}

/* Sends one frame. Returns 1 if it did, 0 if none is due, and -1 if one may have to wait. */
static int transmit(void) {
  if (session.is_stalled) return 0;
  if (os_msys_num_free() < FREE_BUFFERS) return -1;
  pqair_buffer out = {frame, session.channel ? SDU_LEN : sizeof frame};
  int len = pqair_ble_poll_transmit(&pairing, out, now_ms());
  if (len <= 0) return 0;
  struct os_mbuf *bytes = ble_hs_mbuf_from_flat(frame, (uint16_t)len);
  if (!session.channel) {
    /* A notification that NimBLE drops is sent again, like any other that is lost. */
    if (bytes) ble_gattc_notify_custom(session.handle, notify_handle, bytes);
    return 1;
  }
#if HAS_CHANNELS
  int status = bytes ? ble_l2cap_send(session.channel, bytes) : BLE_HS_ENOMEM;
  if (status == BLE_HS_EBUSY || status == BLE_HS_EBADDATA) os_mbuf_free_chain(bytes);
  session.is_stalled = status == BLE_HS_ESTALLED;
  /* Part of the frame may have left, so the stream cannot go on. */
  if (status && !session.is_stalled) fail(PQAIR_ERROR_OTHER);
#endif
  return 1;
}

static void act_on(pqair_event event) {
  if (event.kind == PQAIR_EVENT_STORE_BOND || event.kind == PQAIR_EVENT_STORE_BACKOFF) {
    event.error = pqair_bond_table_store(&table, &pairing, event.kind);
    /* The pairing's own event gives the cause for a bond. */
    if (event.error >= 0 || event.kind == PQAIR_EVENT_STORE_BOND) return;
    event.kind = PQAIR_EVENT_FAILED;
  } else if (event.kind == PQAIR_EVENT_CONNECTED) {
    event.number = (uint32_t)pqair_ble_bond_place(&pairing);
    event.reason = pqair_ble_bond_used(&pairing) < 0;
  } else if (event.kind == PQAIR_EVENT_FAILED) {
    session.leave_at = now_ms() + LINGER_MS;
  }
  config->event(&event);
}

/* A message is read only when its reply can be sent. Says whether the application was called. */
static bool deliver(void) {
  int delivered = pqair_ble_is_delivered(&pairing);
  if (delivered <= 0 && delivered != PQAIR_ERROR_INCOMPATIBLE) return false;
  size_t len;
  if (pqair_ble_read(&pairing, (pqair_buffer)PQAIR_ARRAY(message), &len) > 0) {
    config->message(pqair_ble_bond_place(&pairing), (pqair_bytes){message, len});
    for (volatile uint8_t *byte = message; len--;) *byte++ = 0;
    return true;
  }
  if (!session.awaits_receipt) return false;
  session.awaits_receipt = false;
  config->event(&(pqair_event){.kind = PQAIR_EVENT_ACCEPTED});
  return true;
}

/* Does at most one slow step, so that the host's other events take their turns between two. */
static void step(struct ble_npl_event *unused) {
  (void)unused;
  lock();
  uint64_t wake_at = NEVER;
  pqair_pairing_tick(&pairing, now_ms(), &wake_at);
  int sent = 0;
  while (session.has_begun && (sent = transmit()) > 0) {}
  bool goes_on = false;
  for (pqair_event event; pqair_pairing_poll_event(&pairing, &event) > 0; goes_on = true) act_on(event);
  if (!goes_on) {
    int computed = pqair_pairing_compute(&pairing, config->random, config->scratch);
    if (computed < 0 && computed != PQAIR_ERROR_STATE) fail(computed);
    goes_on = computed > 0 || deliver();
  }
  /* A handshake that is under way has a deadline of its own. */
  if (wake_at != NEVER && session.leave_at > now_ms() + LINGER_MS) session.leave_at = NEVER;
  uint64_t now = now_ms();
  if (now >= session.leave_at) {
    session.leave_at = now + LINGER_MS;
    ble_gap_terminate(session.handle, BLE_ERR_REM_USER_CONN_TERM);
  }
  /* What was just sent may have moved the deadline, and a timeout may have left work. */
  uint64_t before = wake_at;
  pqair_pairing_tick(&pairing, now, &wake_at);
  goes_on |= now >= before;
  if (session.leave_at < wake_at) wake_at = session.leave_at;
  uint64_t sleep_ms = sent < 0 ? RETRY_MS : LONGEST_SLEEP_MS;
  if (wake_at < now + sleep_ms) sleep_ms = wake_at > now ? wake_at - now : 0;
  ble_npl_callout_reset(&timer, ble_npl_time_ms_to_ticks32((uint32_t)sleep_ms) + 1);
  if (goes_on) unlock(0);
  else ble_npl_mutex_release(&mutex);
}

static int on_access(uint16_t handle, uint16_t attribute, struct ble_gatt_access_ctxt *access, void *unused) {
  (void)attribute, (void)unused;
  if (access->op != BLE_GATT_ACCESS_OP_WRITE_CHR) return BLE_ATT_ERR_READ_NOT_PERMITTED;
  uint16_t mtu = ble_att_mtu(handle);
  lock();
  if (!begin(handle, (pqair_ble_link){.mtu = mtu})) return unlock(BLE_ATT_ERR_INSUFFICIENT_RES);
  pqair_ble_set_mtu(&pairing, mtu);
  /* NimBLE has joined the pieces of a long write. */
  receive(access->om);
  return unlock(0);
}

#if HAS_CHANNELS
/* Gives the channel a buffer, and with it the central its credits. */
static int await_sdu(struct ble_l2cap_chan *channel) {
  struct os_mbuf *next = os_msys_get_pkthdr(0, 0);
  return next ? ble_l2cap_recv_ready(channel, next) : BLE_HS_ENOMEM;
}

static int on_channel(struct ble_l2cap_event *event, void *unused) {
  (void)unused;
  lock();
  if (event->type == BLE_L2CAP_EVENT_COC_ACCEPT) {
    pqair_ble_link link = {.mtu = event->accept.peer_sdu_size, .l2cap = true};
    if (session.has_begun || await_sdu(event->accept.chan)) return unlock(BLE_HS_ENOMEM);
    begin(event->accept.conn_handle, link);
    session.channel = event->accept.chan;
  } else if (event->type == BLE_L2CAP_EVENT_COC_DATA_RECEIVED) {
    if (event->receive.chan == session.channel) receive(event->receive.sdu_rx);
    os_mbuf_free_chain(event->receive.sdu_rx);
    if (await_sdu(event->receive.chan)) fail(PQAIR_ERROR_OTHER);
  } else if (event->type == BLE_L2CAP_EVENT_COC_TX_UNSTALLED) {
    session.is_stalled = false;
    if (event->tx_unstalled.status) fail(PQAIR_ERROR_OTHER);
  } else if (event->type == BLE_L2CAP_EVENT_COC_DISCONNECTED && event->disconnect.chan == session.channel) {
    /* One bearer serves the whole connection. */
    pqair_pairing_wipe(&pairing);
    session.channel = NULL, session.leave_at = 0;
  }
  return unlock(0);
}
#endif

/* Hears of every connection, whoever has advertised. */
static int on_any_connection(struct ble_gap_event *event, void *unused) {
  (void)unused;
  if (event->type != BLE_GAP_EVENT_DISCONNECT) return 0;
  lock();
  if (event->disconnect.conn.conn_handle == session.handle) {
    /* The central's last frame may have said why it left. */
    for (pqair_event last; pqair_pairing_poll_event(&pairing, &last) > 0;) {
      if (last.kind == PQAIR_EVENT_FAILED) config->event(&last);
    }
    pqair_pairing_wipe(&pairing);
    session = NO_SESSION;
    config->event(&(pqair_event){.kind = PQAIR_EVENT_CLOSED});
  }
  return unlock(0);
}

static int on_own_connection(struct ble_gap_event *event, void *unused) {
  (void)unused;
  bool is_connect = event->type == BLE_GAP_EVENT_CONNECT;
  if (is_connect && !event->connect.status) {
    lock();
    if (!session.has_begun) {
      session.handle = event->connect.conn_handle;
      session.leave_at = now_ms() + PATIENCE_MS;
    }
    return unlock(0);
  }
  if (is_connect || event->type == BLE_GAP_EVENT_DISCONNECT) pqair_nimble_advertise(address_type);
  return 0;
}

static const ble_uuid128_t SERVICE = BLE_UUID128_INIT(PQAIR_BLE_SERVICE_UUID);
static const ble_uuid128_t TO_PERIPHERAL = BLE_UUID128_INIT(PQAIR_BLE_TO_PERIPHERAL_UUID);
static const ble_uuid128_t TO_CENTRAL = BLE_UUID128_INIT(PQAIR_BLE_TO_CENTRAL_UUID);
static const struct ble_gatt_chr_def CHARACTERISTICS[] = {
    {.uuid = &TO_PERIPHERAL.u, .access_cb = on_access, .flags = BLE_GATT_CHR_F_WRITE | BLE_GATT_CHR_F_WRITE_NO_RSP},
    {.uuid = &TO_CENTRAL.u, .access_cb = on_access, .flags = BLE_GATT_CHR_F_NOTIFY, .val_handle = &notify_handle},
    {0}};
static const struct ble_gatt_svc_def SERVICES[] = {
    {.type = BLE_GATT_SVC_TYPE_PRIMARY, .uuid = &SERVICE.u, .characteristics = CHARACTERISTICS}, {0}};

int pqair_nimble_advertise(uint8_t own_address_type) {
  const struct ble_hs_adv_fields fields = {.flags = BLE_HS_ADV_F_DISC_GEN | BLE_HS_ADV_F_BREDR_UNSUP,
                                           .uuids128 = (ble_uuid128_t *)&SERVICE,
                                           .num_uuids128 = 1,
                                           .uuids128_is_complete = 1};
  const struct ble_gap_adv_params how = {.conn_mode = BLE_GAP_CONN_MODE_UND, .disc_mode = BLE_GAP_DISC_MODE_GEN};
  address_type = own_address_type;
  int status = ble_gap_adv_set_fields(&fields);
  return status ? status : ble_gap_adv_start(address_type, NULL, BLE_HS_FOREVER, &how, on_own_connection, NULL);
}

int pqair_nimble_init(const pqair_nimble_config *given) {
  static struct ble_gap_event_listener listener;
  if (config) return PQAIR_ERROR_ORDER;
  if (!given || !given->random || !given->event || !given->message) return PQAIR_ERROR_NULL;
  if (os_msys_count() <= FREE_BUFFERS) return PQAIR_ERROR_BUFFER;
  pqair_backoff_init(&backoff, 0, now_ms());
  int status = pqair_bond_table_init(&table, given->storage, given->first_slot, given->capacity, &backoff, now_ms());
  /* Settings that do not fit show now, and not when a central first pairs. */
  if (status >= 0) status = pqair_ble_init(&pairing, given->pairing, (pqair_bytes){0}, &backoff, given->buffer);
  pqair_pairing_wipe(&pairing);
  if (status < 0) return status;

  ble_npl_mutex_init(&mutex);
  ble_npl_event_init(&work, step, NULL);
  ble_npl_callout_init(&timer, nimble_port_get_dflt_eventq(), step, NULL);
  session = NO_SESSION;
  if (ble_gatts_count_cfg(SERVICES) || ble_gatts_add_svcs(SERVICES)) return PQAIR_ERROR_OTHER;
#if HAS_CHANNELS
  if (ble_l2cap_create_server(PQAIR_BLE_PSM, sizeof frame, on_channel, NULL)) return PQAIR_ERROR_OTHER;
#endif
  if (ble_gap_event_listener_register(&listener, on_any_connection, NULL)) return PQAIR_ERROR_OTHER;
  config = given;
  return LOCKED(PQAIR_OK);
}

/* With no central there is no pairing, which is no fault of the caller's memory. */
static int in_session(int status) { return status == PQAIR_ERROR_STATE ? PQAIR_ERROR_ORDER : status; }

static int send_message(pqair_bytes bytes) {
  int status = in_session(pqair_ble_send(&pairing, bytes));
  session.awaits_receipt |= status >= 0;
  return status;
}

/* Until it has connected, a central may be the holder of any bond. */
static int remove_bond(size_t place) {
  int own = pqair_ble_bond_place(&pairing);
  if (own < 0 || (size_t)own == place) pqair_pairing_cancel(&pairing);
  return pqair_bond_table_remove(&table, place);
}

static int reset(void) {
  pqair_pairing_cancel(&pairing);
  return pqair_bond_table_reset(&table);
}

int pqair_nimble_send(pqair_bytes bytes) { return LOCKED(send_message(bytes)); }

int pqair_nimble_confirm(bool numbers_match) {
  return LOCKED(in_session(pqair_pairing_confirm(&pairing, numbers_match)));
}

int pqair_nimble_enter_passkey(uint32_t number, uint8_t digits) {
  return LOCKED(in_session(pqair_pairing_enter_passkey(&pairing, number, digits)));
}

int pqair_nimble_is_new(void) { return LOCKED(pqair_bond_table_is_new(&table)); }

int pqair_nimble_open_window(uint32_t duration_ms) {
  return LOCKED(pqair_bond_table_open_window(&table, now_ms() + duration_ms));
}

int pqair_nimble_close_window(void) { return LOCKED(pqair_bond_table_close_window(&table)); }

int pqair_nimble_holds(size_t place) { return LOCKED(pqair_bond_table_holds(&table, place)); }

int pqair_nimble_insert(pqair_bytes bond) { return LOCKED(pqair_bond_table_insert(&table, bond)); }

int pqair_nimble_remove(size_t place) { return LOCKED(remove_bond(place)); }

int pqair_nimble_reset(void) { return LOCKED(reset()); }
