#include "completions.hpp"

#include <cstring>

namespace orrery::provider {
namespace {

std::size_t entry_size(fi_cq_format format) {
  switch (format) {
    case FI_CQ_FORMAT_MSG:
      return sizeof(fi_cq_msg_entry);
    case FI_CQ_FORMAT_DATA:
      return sizeof(fi_cq_data_entry);
    case FI_CQ_FORMAT_TAGGED:
      return sizeof(fi_cq_tagged_entry);
    default:
      return sizeof(fi_cq_entry);
  }
}

}  // namespace

CompletionQueue::CompletionQueue(fi_cq_format format) : entry_size_(entry_size(format)) {}

ssize_t CompletionQueue::read(void* entries, std::size_t count) {
  if (outcomes_.empty()) return -FI_EAGAIN;
  if (outcomes_.front().error != 0) return -FI_EAVAIL;
  std::size_t done = 0;
  for (; done < count && !outcomes_.empty() && outcomes_.front().error == 0; ++done) {
    std::memcpy(static_cast<std::byte*>(entries) + done * entry_size_, &outcomes_.front().entry,
                entry_size_);
    outcomes_.pop_front();
  }
  return static_cast<ssize_t>(done);
}

ssize_t CompletionQueue::read_error(fi_cq_err_entry& entry) {
  if (outcomes_.empty() || outcomes_.front().error == 0) return -FI_EAGAIN;
  const Outcome& outcome = outcomes_.front();
  std::memcpy(&entry, &outcome.entry, sizeof outcome.entry);
  entry.olen = outcome.overflow;
  entry.err = entry.prov_errno = outcome.error;
  // A size means that `err_data` is the program's own buffer.
  if (entry.err_data_size == 0) entry.err_data = nullptr;
  entry.err_data_size = 0;
  outcomes_.pop_front();
  return 1;
}

}  // namespace orrery::provider
