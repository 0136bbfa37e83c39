/* Just enough UDP to reach the host through QEMU's user network. */
#include "board.h"
#include "ethernet.h"

#define OWN_MAC 0x52, 0x54, 0x00, 0x12, 0x34, 0x56
#define HOST_MAC 0x52, 0x55, 10, 0, 2, 2
#define OWN_IP 10, 0, 2, 15
#define HOST_IP 10, 0, 2, 2
#define BE16(value) (uint8_t)((value) >> 8), (uint8_t)(value)

enum { OWN_PORT = 49152, IP_AT = 14, IP_LEN_AT = 16, CHECKSUM_AT = 24, UDP_AT = 34, UDP_LEN_AT = 38 };

static void put_be16(uint8_t *out, uint32_t value) {
  out[0] = (uint8_t)(value >> 8);
  out[1] = (uint8_t)value;
}

void udp_start(void) {
  /* From this ARP request, the host learns where to answer. */
  static const uint8_t ARP[HEADERS_LEN] = {HOST_MAC, OWN_MAC, 8, 6, 0, 1, 8, 0, 6, 4, 0, 1,
                                           OWN_MAC,  OWN_IP,  HOST_MAC, HOST_IP};
  ethernet_start();
  ethernet_send(ARP, NULL, 0);
}

void udp_send(const uint8_t *datagram, size_t len) {
  static uint8_t headers[HEADERS_LEN] = {
      HOST_MAC, OWN_MAC, 8, 0,
      0x45, 0, 0, 0, 0, 0, 0, 0, 64, 17, 0, 0, OWN_IP, HOST_IP,
      BE16(OWN_PORT), BE16(GATEWAY_PORT)};
  put_be16(headers + IP_LEN_AT, len + 28);
  put_be16(headers + UDP_LEN_AT, len + 8);
  put_be16(headers + CHECKSUM_AT, 0);
  uint32_t sum = 0;
  for (size_t at = IP_AT; at < UDP_AT; at += 2) sum += headers[at] << 8 | headers[at + 1];
  while (sum >> 16) sum = (sum & 0xffff) + (sum >> 16);
  put_be16(headers + CHECKSUM_AT, ~sum);
  ethernet_send(headers, datagram, len);
}

size_t udp_receive(uint8_t *out, size_t capacity) {
  uint8_t headers[HEADERS_LEN];
  size_t frame_len = ethernet_receive(headers, out, capacity);
  if (frame_len < HEADERS_LEN) return 0;
  const uint8_t *udp = headers + UDP_AT;
  bool is_udp = headers[12] == 8 && headers[13] == 0 && headers[IP_AT + 9] == 17;
  size_t len = (size_t)(udp[4] << 8 | udp[5]) - 8;
  bool is_whole = len <= capacity && HEADERS_LEN + len <= frame_len;
  return is_udp && is_whole && (udp[0] << 8 | udp[1]) == GATEWAY_PORT ? len : 0;
}
