#include "ethercat.h"

#include "datagrams.h"

// Notes a datagram that reads a slave's clock, or sets it.
static void note_clock(struct packet_parser *parser, const struct ethercat_datagram *datagram,
                       int64_t *slave_ns) {
    const uint32_t offset = datagram->address >> 16;
    if (ethercat_is_write(datagram->command)) {
        parser->clock_writes += offset == SYSTEM_TIME || offset == SYSTEM_TIME_OFFSET;
    } else if (ethercat_reads_clock(datagram) &&
               (ethercat_distributes(datagram->command) || *slave_ns == INPUTS_ABSENT)) {
        const uint64_t time_ns = ethercat_clock_ns(datagram);
        *slave_ns = time_ns ? (int64_t)time_ns : *slave_ns;
    }
}

void ethercat_frame(struct packet_parser *parser, int64_t link_type, int64_t capture_ns,
                    const uint8_t *bytes, size_t size, struct packet_datagram *datagrams) {
    struct ethercat_frame frame;
    if (!ethercat_open(&frame, link_type, bytes, size)) {
        parser->unknown_link = frame.unknown_link ? link_type + 1 : parser->unknown_link;
        return;
    }
    parser->ethercat_frames++;
    const int64_t first = parser->count;
    int64_t slave_ns = INPUTS_ABSENT;
    struct ethercat_datagram next;
    for (int seen = 0; seen < PACKET_MAX_DATAGRAMS && ethercat_next(&frame, &next); seen++) {
        if (ethercat_is_logical(next.command)) {
            datagrams[parser->count++] = (struct packet_datagram){
                .frame = parser->frames,
                .capture_ns = capture_ns,
                .tap_ns = frame.tap_ns,
                .task = (int64_t)((uint64_t)next.address << 16 |
                                  (uint64_t)(next.command - LRD) << 12 | next.length),
                .working_counter = next.working_counter,
                .index = next.index,
                .marked = frame.marked};
        } else if (next.data) {
            note_clock(parser, &next, &slave_ns);
        }
    }
    parser->cut_frames += frame.cut;
    for (int64_t i = first; i < parser->count; i++) {
        datagrams[i].slave_ns = slave_ns;
        datagrams[i].clock_writes = (uint32_t)parser->clock_writes;
    }
}
