#pragma once

// A reader for each format of network.

#include <boost/unordered/unordered_flat_map.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "cli/epidemic/network_file.hpp"

namespace epidemic {

constexpr std::uint64_t most_people = UINT32_MAX - 1;

/// A file's name and its content.
struct Text {
  std::string name;
  std::string content;
};

NetworkFile read_edge_list(Text text, const Reading& reading);
Population read_adjacency_list(Text text, const Reading& reading);
Population read_adjacency_matrix(Text text, const Reading& reading);

// These number their people from 1.
Population read_matrix_market(const Text& text);
Population read_metis(const Text& text);
Population read_pajek(const Text& text);
Population read_dimacs(const Text& text);

/// Refuses two names that differ only in case, spaces, a final point or how an accent is encoded.
void refuse_look_alikes(const std::string& file, const std::vector<std::string>& names);

/// Collects contacts between people who are known by numbers, or else all by names.
class ContactList {
 public:
  explicit ContactList(std::string file) : file_(std::move(file)) {}

  /// People are counted in the order in which they first appear.
  Rank person(std::uint64_t id);
  Rank person(const std::string& name);
  void join(Rank one, Rank other) { edges_.push_back({one, other}); }

  /// With the people in the order of their ids.
  Population finish();

 private:
  Rank counted(Rank number) const;

  std::string file_;
  boost::unordered_flat_map<std::uint64_t, Rank> by_id_;
  boost::unordered_flat_map<std::string, Rank> by_name_;
  Edges edges_;
};

}  // namespace epidemic
