#include "trace/writer.hpp"

#include <orrery/io/detail/file_size_limit.hpp>
#include <orrery/io/output_file.hpp>
#include <orrery/options.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <system_error>
#include <utility>
#include <vector>

namespace orrery::detail {

using namespace graph::detail;

namespace {

/// Blocks double up to this, so that a node among thousands that does little takes little.
constexpr std::size_t largest_block = std::size_t{1} << 20U;

}  // namespace

void create_trace(const std::filesystem::path& file, std::string_view fabric) try {
  io::write_file(file, head_of_trace(fabric));
} catch (const std::system_error& error) {
  throw UsageError(fmt::format("--trace: {}", error.what()));
}

std::string_view incoherent_file_system(const std::filesystem::path& file) {
  constexpr std::pair<std::uint32_t, std::string_view> known[] = {
      {0x6969, "NFS"},      {0xff534d42, "SMB"},    {0xfe534d42, "SMB"},
      {0x65735546, "FUSE"}, {0x01021997, "9P"},     {0x5346414f, "AFS"},
      {0x6b414653, "AFS"},  {0x00c36400, "CephFS"}, {0x19830326, "BeeGFS"}};
  struct statfs system{};
  if (statfs(file.c_str(), &system) != 0) return {};
  for (const auto& [magic, name] : known) {
    if (magic == static_cast<std::uint32_t>(system.f_type)) return name;
  }
  return {};
}

TraceWriter::TraceWriter(std::filesystem::path file, int node, int nodes)
    : file_(std::move(file)), header_{.node = node, .nodes = nodes} {}

TraceWriter::~TraceWriter() {
  block_.unmap();
  open_block_.unmap();
}

void TraceWriter::Mapping::unmap() {
  if (!bytes.empty()) munmap(bytes.data(), bytes.size());
  bytes = {};
}

void TraceWriter::claim_block(std::size_t least) {
  block_size_ = std::max(std::min(2 * block_size_, largest_block), least + sizeof header_);
  std::vector<std::byte> blank(block_size_);
  std::memcpy(blank.data(), &header_, sizeof header_);

  // One appending write claims the block, and finds out now if the disk is full. Each has its own
  // descriptor, whose offset then says where the block is.
  const int descriptor = open(file_.c_str(), O_RDWR | O_APPEND | O_CLOEXEC);
  void* memory = MAP_FAILED;
  std::size_t size = 0;
  const std::ptrdiff_t written =
      descriptor >= 0 ? io::detail::write_within_limit(descriptor, blank) : -1;
  const off_t end = written >= 0 ? lseek(descriptor, 0, SEEK_CUR) : 0;
  if (written >= 0 && written < std::ssize(blank)) {
    // A short write does not say why.
    errno = std::cmp_less(end, io::detail::file_size_limit()) ? ENOSPC : EFBIG;
  } else if (written >= 0) {
    size = block_size_ + ((end - std::ssize(blank)) % sysconf(_SC_PAGESIZE));
    memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor,
                  end - static_cast<off_t>(size));
  }
  const int error = errno;
  if (descriptor >= 0) close(descriptor);
  if (memory == MAP_FAILED) {
    throw std::system_error(error, std::generic_category(),
                            "--trace: cannot write " + file_.string());
  }

  if (open_event_ != nullptr && open_block_.bytes.empty()) std::swap(block_, open_block_);
  block_.unmap();
  block_.bytes = {static_cast<std::byte*>(memory), size};
  room_ = block_.bytes.last(block_size_ - sizeof header_);
}

std::byte* TraceWriter::append_bytes(std::span<const std::byte> record) {
  if (record.size() > room_.size()) claim_block(record.size());
  std::byte* const place = room_.data();
  room_ = room_.subspan(record.size());
  std::ranges::copy(record.subspan(sizeof(RecordKind)), place + sizeof(RecordKind));
  // Only this process's death can come between the two, so only the compiler needs holding back.
  std::atomic_signal_fence(std::memory_order_release);
  std::memcpy(place, record.data(), sizeof(RecordKind));
  return place;
}

void TraceWriter::append_name(std::string_view name) {
  const NameRecord head{.length = static_cast<std::uint32_t>(name.size())};
  std::vector<std::byte> record(sizeof head + padded(name.size()));
  std::memcpy(record.data(), &head, sizeof head);
  std::ranges::copy(std::as_bytes(std::span(name)), record.data() + sizeof head);
  append_bytes(record);
}

void TraceWriter::begin_event(const EventRecord& event) {
  open_event_ = append_bytes(std::as_bytes(std::span(&event, 1)));
}

void TraceWriter::end_event(std::int64_t time) {
  std::memcpy(std::exchange(open_event_, nullptr) + offsetof(EventRecord, end), &time, sizeof time);
  open_block_.unmap();
}

}  // namespace orrery::detail
