// QEMU's processors have neither idle states nor frequencies. This table gives the first two of
// them both, so that the kernel's own acpi_idle and acpi-cpufreq take them on.
DefinitionBlock ("", "SSDT", 2, "WTICK", "POWER", 1)
{
    External (\_SB.CPUS.C000, ProcessorObj)
    External (\_SB.CPUS.C001, ProcessorObj)

    // Register, type, exit latency in us, power. Both only halt, and so leave the TSC running.
    Name (\IDLE, Package () {
        2,
        Package () { ResourceTemplate () { Register (FFixedHW, 0, 0, 0) }, 1, 1, 1000 },
        Package () { ResourceTemplate () { Register (FFixedHW, 0, 0, 0) }, 1, 133, 100 }
    })
    // Nothing listens at these ports.
    Name (\PORT, Package () {
        ResourceTemplate () { Register (SystemIO, 8, 0, 0x880) },
        ResourceTemplate () { Register (SystemIO, 8, 0, 0x881) }
    })
    // MHz, power, two latencies, and what is written to and read from the ports. Both have one
    // frequency, since Linux gives up QEMU's TSC, which is not invariant, when that changes.
    Name (\RATE, Package () {
        Package () { 2000, 2000, 10, 10, 0, 0 },
        Package () { 2000, 1000, 10, 10, 1, 1 }
    })

    Scope (\_SB.CPUS.C000)
    {
        Method (_CST) { Return (\IDLE) }
        Method (_PCT) { Return (\PORT) }
        Method (_PSS) { Return (\RATE) }
        Name (_PPC, 0)
    }
    Scope (\_SB.CPUS.C001)
    {
        Method (_CST) { Return (\IDLE) }
        Method (_PCT) { Return (\PORT) }
        Method (_PSS) { Return (\RATE) }
        Name (_PPC, 0)
    }
}
