// Figures that are derived from a variant's measurements, and how large one must be for a rule to speak of it.
#pragma once

#include <initializer_list>
#include <string>

#include "explain/evidence.h"

namespace memtune {

// A count must be this many times the faster variant's to be a cause.
constexpr double telling_ratio = 1.4;
// And traffic must be this share of the bytes that the kernel has to move.
constexpr double telling_share = 0.1;
constexpr int widest_access_bytes = 16;

// The share of a multiprocessor's threads that the variant's blocks can fill, from 0 to 1.
double occupancy_of(const Resources& resources, const Gpu& gpu);
// How many times over its grid fills the GPU.
double waves_of(const Resources& resources, const Gpu& gpu);

// 0 where there are none to share among.
inline double per(double amount, double count) { return count > 0 ? amount / count : 0; }

// To two digits or a whole number: "0.4", "3.9", "31", "4,096".
std::string figure_text(double number);

// Whether it was counted, and the chip has all of these.
bool has_counters(const Specimen& specimen, std::initializer_list<double Counters::*> members);

// One direction of a variant's global traffic.
struct Traffic {
  const char* verb;
  int Specimen::*width;
  double Counters::*requests;
  double Counters::*sectors;

  double sectors_a_request(const Specimen& specimen) const {
    return per(*specimen.counters.*sectors, *specimen.counters.*requests);
  }
  // A warp that moves N bytes a thread from adjacent addresses touches N sectors.
  int ideal_sectors(const Specimen& specimen) const {
    return specimen.*width > 0 ? specimen.*width : widest_access_bytes;
  }
  double waste(const Specimen& specimen) const { return sectors_a_request(specimen) / ideal_sectors(specimen); }
};

inline constexpr Traffic directions[] = {
    {"load", &Specimen::load_width, &Counters::load_requests, &Counters::load_sectors},
    {"store", &Specimen::store_width, &Counters::store_requests, &Counters::store_sectors}};

}  // namespace memtune
