#include <algorithm>

#include <orrery/io/input_error.hpp>
#include "cli/epidemic/network_file.hpp"
#include "fuzz/targets.hpp"

bool fuzz::edge_list(std::string_view input) try {
  using epidemic::Rank;
  const FlaggedFile file(input);
  epidemic::Reading reading{.columns = file.flag("columns").value_or(""),
                            .has_header = file.has_header(),
                            .has_names = file.flag("names").has_value()};
  for (const auto& [name, format] : epidemic::format_names()) {
    if (file.flag("format") == name) reading.format = format;
  }
  const epidemic::Population population =
      epidemic::read_network(file.write("contacts"), reading).population;
  const epidemic::Network& network = population.network;
  expect(network.people > 0, "there is somebody");
  std::vector<Rank> contacts;
  std::vector<Rank> theirs;
  for (Rank person = 0; person < std::min<Rank>(network.people, 100); ++person) {
    expect(population.find(population.label_of(person)) == person, "an id names its person");
    network.find_contacts(person, contacts);
    for (const Rank other : contacts) {
      expect(other != person && other < network.people, "a contact is another person");
      network.find_contacts(other, theirs);
      expect(std::ranges::binary_search(theirs, person), "contacts are mutual");
    }
  }
  return true;
} catch (const orrery::io::InputError& error) {
  return refused(error, "contacts");
} catch (const std::bad_alloc&) {
  if (input.find_first_of("%*p") == std::string_view::npos && !input.starts_with("--")) throw;
  return true;  // A file that counts its people may have some who are in no row.
}
