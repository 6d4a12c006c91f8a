// Names for addresses of code that hold in every process of a job, wherever each has loaded the
// program and its shared libraries, and in whatever order.

#include <orrery/detail/portable.hpp>

#include <link.h>

#include <algorithm>
#include <optional>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace orrery::detail {
namespace {

void code_anchor_function() {}

/// The program, or a shared library.
struct LoadedObject {
  explicit LoadedObject(const dl_phdr_info& info) : base(info.dlpi_addr) {
    // Hosts may keep a library in different folders.
    const std::string_view path = info.dlpi_name;
    name = std::hash<std::string_view>()(path.substr(path.rfind('/') + 1));
    for (const auto& segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
      if (segment.p_type != PT_LOAD) continue;
      name = (name * 31) + segment.p_memsz;
      begin = std::min<std::uintptr_t>(begin, base + segment.p_vaddr);
      end = std::max<std::uintptr_t>(end, base + segment.p_vaddr + segment.p_memsz);
    }
    name = std::max(name, CodeAddress::near_anchor + 1);
  }

  bool holds(std::uintptr_t address) const { return begin <= address && address < end; }

  std::uintptr_t name = 0;
  std::uintptr_t base;
  std::uintptr_t begin = UINTPTR_MAX;
  std::uintptr_t end = 0;
};

/// Asks the loader, which takes a lock, only for an object that this thread has not met yet.
template <std::predicate<const LoadedObject&> Matches>
std::optional<LoadedObject> find_loaded(const Matches& matches) {
  thread_local std::vector<LoadedObject> known;
  auto found = std::ranges::find_if(known, matches);
  if (found == known.end()) {
    known.clear();
    dl_iterate_phdr(
        [](dl_phdr_info* info, std::size_t /*size*/, void* /*data*/) {
          known.emplace_back(*info);
          return 0;
        },
        nullptr);
    found = std::ranges::find_if(known, matches);
  }
  return found == known.end() ? std::nullopt : std::optional(*found);
}

}  // namespace

void (*const code_anchor)() = code_anchor_function;

CodeAddress code_address_of(std::uintptr_t address) {
  const auto anchor = reinterpret_cast<std::uintptr_t>(code_anchor);
  const auto object = find_loaded([=](const LoadedObject& each) { return each.holds(address); });
  // Code that was compiled at run time is in no object, and only forked nodes can share it.
  if (!object || object->holds(anchor)) return {CodeAddress::near_anchor, address - anchor};
  return {object->name, address - object->base};
}

std::uintptr_t base_of_object(std::uintptr_t name) {
  const auto object = find_loaded([=](const LoadedObject& each) { return each.name == name; });
  if (!object) {
    throw std::runtime_error(
        "a function has come from another node, and this process has not loaded the shared library "
        "that holds it; run the same build of the same program, with the same libraries");
  }
  return object->base;
}

}  // namespace orrery::detail
