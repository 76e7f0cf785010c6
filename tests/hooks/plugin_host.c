/* plugin_host PLUGIN ARGUMENT: loads a controller as ros2_control does, with RTLD_LOCAL. */
#include <dlfcn.h>
#include <err.h>
#include <stddef.h>

int main(int argc, char **argv) {
    void *plugin = argc == 3 ? dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL) : NULL;
    int (*control)(const char *) = plugin ? (int (*)(const char *))dlsym(plugin, "control") : NULL;
    if (!control) {
        errx(2, "no controller: %s", dlerror());
    }
    return control(argv[2]);
}
