#include "base/hash_index.h"

#include <gtest/gtest.h>

#include <string>

#include "base/name_map.h"

namespace pt2c {
namespace {

TEST(HashIndex, TellsApartThingsWithOneHash) {
  HashIndex index;
  for (size_t i = 0; i < 1000; ++i) index.add(i % 3, i);
  for (uint32_t i = 0; i < 1000; ++i) {
    const auto is_it = [&](uint32_t at) { return at == i; };
    ASSERT_NE(index.find(i % 3, is_it), nullptr);
    EXPECT_EQ(index.find(i % 3 + 1, is_it), nullptr);
  }
}

TEST(NameMap, KeepsItsItemsWhileItGrows) {
  NameMap<std::string, int> map;
  int& first = map["first"];
  for (int i = 0; i < 1000; ++i) map[std::to_string(i)] = i;
  EXPECT_EQ(&first, &map["first"]);
  for (int i = 0; i < 1000; ++i) EXPECT_EQ(map[std::to_string(i)], i);
  EXPECT_FALSE(map.find_or_add("999").second);
  EXPECT_TRUE(map.find_or_add("1000").second);
}

}  // namespace
}  // namespace pt2c
