#pragma once

#include <tao/pegtl.hpp>

// The text language. A token takes the blanks after it, so an error points at the next token.
namespace orrery::graph::syntax {

using namespace tao::pegtl;

struct Comment : seq<one<'#'>, star<not_one<'\n', '\r'>>> {};
struct Blanks : star<sor<space, Comment>> {};
template <class Rule>
struct Token : seq<Rule, Blanks> {};
template <char... Letters>
struct Sign : Token<string<Letters...>> {};
#define ORRERY_WORD(text) Token<TAO_PEGTL_KEYWORD(text)>

struct Self : TAO_PEGTL_KEYWORD("self") {};
struct Reserved
    : sor<TAO_PEGTL_KEYWORD("self"), TAO_PEGTL_KEYWORD("param"), TAO_PEGTL_KEYWORD("message"),
          TAO_PEGTL_KEYWORD("actor"), TAO_PEGTL_KEYWORD("start"), TAO_PEGTL_KEYWORD("on"),
          TAO_PEGTL_KEYWORD("when"), TAO_PEGTL_KEYWORD("let"), TAO_PEGTL_KEYWORD("new"),
          TAO_PEGTL_KEYWORD("send"), TAO_PEGTL_KEYWORD("to"), TAO_PEGTL_KEYWORD("become"),
          TAO_PEGTL_KEYWORD("emit"), TAO_PEGTL_KEYWORD("and"), TAO_PEGTL_KEYWORD("or"),
          TAO_PEGTL_KEYWORD("not")> {};
struct Word : identifier {};
struct Name : seq<not_at<Reserved>, Word, Blanks> {};
struct EndOfDigits : not_at<sor<identifier_other, one<'.'>>> {};
struct Digits : seq<opt<one<'-'>>, plus<digit>, must<EndOfDigits>> {};
struct Integer : Token<Digits> {};

struct Close : Sign<')'> {};
struct CloseList : Sign<')'> {};
struct Equals : Sign<'='> {};
struct OpenBlock : Sign<'{'> {};
struct CloseBlock : Sign<'}'> {};
struct CloseActor : Sign<'}'> {};
struct Semicolons : star<Sign<';'>> {};
template <class Item>
struct Items
    : opt<Sign<'('>, sor<Close, seq<must<Item>, star_must<Sign<','>, Item>, must<CloseList>>>> {};

// An operator that is kept in the tree, followed by its operand.
template <class Rule>
struct Operator : seq<Rule> {};
template <class Rule, class Operand>
struct Then : seq<Operator<Rule>, Blanks, must<Operand>> {};

struct Formula;
struct Primary : sor<Integer, if_must<Sign<'('>, Formula, Close>, Token<Self>, Name> {};
struct NoDot : not_at<one<'.'>> {};
struct Signed : sor<seq<Primary, must<NoDot>>, Then<one<'-'>, Signed>> {};
struct Product : seq<Signed, star<Then<one<'*', '/', '%'>, Signed>>> {};
struct Sum : seq<Product, star<Then<one<'+', '-'>, Product>>> {};
struct Relation : sor<seq<one<'=', '!', '<', '>'>, one<'='>>, one<'<', '>'>> {};
struct NoAssignment : not_at<one<'=', '&', '|', '!'>> {};
struct Comparison : seq<Sum, opt<Then<Relation, Sum>>, must<NoAssignment>> {};
struct Negation : sor<Then<TAO_PEGTL_KEYWORD("not"), Negation>, Comparison> {};
struct Conjunction : seq<Negation, star<Then<TAO_PEGTL_KEYWORD("and"), Negation>>> {};
struct Formula : seq<Conjunction, star<Then<TAO_PEGTL_KEYWORD("or"), Conjunction>>> {};

struct Filled : seq<Name, Items<Formula>> {};
struct To : ORRERY_WORD("to") {};
struct Let : if_must<ORRERY_WORD("let"), Name, Equals, Formula> {};
struct New : if_must<ORRERY_WORD("new"), Name, Equals, Filled> {};
struct Send : if_must<ORRERY_WORD("send"), Filled, To, Formula> {};
struct Become : if_must<ORRERY_WORD("become"), Filled> {};
struct Emit : if_must<ORRERY_WORD("emit"), Formula> {};
struct Block
    : seq<must<OpenBlock>, star<sor<Let, New, Send, Become, Emit>, Semicolons>, must<CloseBlock>> {
};

struct Pattern : seq<Name, Items<Name>> {};
struct Guard : if_must<ORRERY_WORD("when"), Formula> {};
struct On : seq<ORRERY_WORD("on"), must<Pattern>, opt<Guard>, Block> {};

struct HoldsActor : ORRERY_WORD("actor") {};
struct Field : seq<Name, opt_must<Sign<':'>, HoldsActor>> {};
struct Heading : seq<Name, Items<Field>> {};
struct Parameter : if_must<ORRERY_WORD("param"), Name, Equals, Integer> {};
struct Message : if_must<ORRERY_WORD("message"), Heading> {};
struct Actor
    : seq<ORRERY_WORD("actor"), must<Heading>, opt<OpenBlock, star<On>, must<CloseActor>>> {};
struct Start : seq<ORRERY_WORD("start"), Block> {};
struct End : eof {};
struct File : seq<opt<utf8::bom>, Blanks, star<sor<Parameter, Message, Actor, Start>, Semicolons>,
                  must<End>> {};

#undef ORRERY_WORD

/// What to say where a rule had to match and did not.
template <class Rule>
inline constexpr const char* complaint = "expected a value: a name, an integer or '('";
#define ORRERY_COMPLAINT(Rule, text) \
  template <>                        \
  inline constexpr const char* complaint<Rule> = text
ORRERY_COMPLAINT(Name, "expected a name that is not a keyword");
ORRERY_COMPLAINT(Field, "expected a field's name that is not a keyword");
ORRERY_COMPLAINT(Heading, "expected a name that is not a keyword");
ORRERY_COMPLAINT(Pattern, "expected the name of a message");
ORRERY_COMPLAINT(Filled, "expected the name of a state or a message");
ORRERY_COMPLAINT(Integer, "expected an integer");
ORRERY_COMPLAINT(EndOfDigits, "numbers are integers, written in decimal digits alone");
ORRERY_COMPLAINT(Close, "expected ')'");
ORRERY_COMPLAINT(CloseList, "expected ',' or ')'");
ORRERY_COMPLAINT(Equals, "expected '='");
ORRERY_COMPLAINT(To, "expected 'to' and a destination");
ORRERY_COMPLAINT(HoldsActor, "expected 'actor'; a field without a type is an integer");
ORRERY_COMPLAINT(OpenBlock, "expected '{'");
ORRERY_COMPLAINT(CloseBlock, "expected 'send', 'new', 'become', 'emit', 'let' or '}'");
ORRERY_COMPLAINT(CloseActor, "expected 'on' or '}'");
ORRERY_COMPLAINT(End, "expected 'param', 'message', 'actor' or 'start'");
ORRERY_COMPLAINT(NoAssignment, "conditions are written with ==, !=, 'and', 'or' and 'not'");
ORRERY_COMPLAINT(NoDot,
                 "a production cannot reach beyond its acquaintances, into another actor's "
                 "fields; send that actor a message");
#undef ORRERY_COMPLAINT

}  // namespace orrery::graph::syntax
