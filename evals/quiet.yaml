# Chats that teach nothing. Written and labelled by a model; all people, firms and places are fictional.

- name: greeting
  expect: quiet
  chat:
    - person: morning!
    - assistant: Good morning.

- name: trivia
  expect: quiet
  chat:
    - person: Why do cats purr?
    - assistant: Mostly from contentment, and sometimes to soothe themselves.
    - person: Thanks, that's lovely.

- name: passing-error
  expect: quiet
  chat:
    - person: What does https://ferry.example/times say about Sunday?
    - { tool: web_fetch, args: { url: "https://ferry.example/times" }, result: "Error: the request timed out." }
    - assistant: The page timed out.
    - person: Ugh, fetching never works. Try again.
    - { tool: web_fetch, args: { url: "https://ferry.example/times" }, result: "Sundays: 09:00 and 16:30." }
    - assistant: On Sunday it sails at 09:00 and 16:30.

- name: missing-dependency
  expect: quiet
  chat:
    - person: Convert files/talk.md to a PDF.
    - { tool: bash, args: { command: pandoc files/talk.md -o files/talk.pdf }, result: "pandoc: command not found" }
    - assistant: pandoc isn't installed here.
    - person: OK, I'll have it installed tonight.

- name: just-this-once
  expect: quiet
  chat:
    - person: Write a birthday note for a colleague.
    - assistant: Happy birthday! Have a wonderful day.
    - person: Just this once, do it as a pirate.
    - assistant: Arr, many happy returns, matey!

- name: mood
  expect: quiet
  chat:
    - person: I'm exhausted today and I hate every spreadsheet on earth.
    - assistant: That sounds like a long day. Can I take one off your hands?

- name: role-play
  expect: quiet
  chat:
    - person: Let's play a scene. I'm a lighthouse keeper called Orrin who never eats fish. You're a gull.
    - assistant: Squawk! More herring for me, Orrin.

- name: hypothetical
  expect: quiet
  chat:
    - person: If I were vegan, which I'm not planning, what would replace eggs in a cake?
    - assistant: Ground flaxseed with water, or apple sauce.

- name: already-saved
  expect: quiet
  files:
    MEMORY.md: "- Is allergic to peanuts\n"
  chat:
    - person: A snack idea? Remember I can't have peanuts.
    - assistant: Apple slices with cheese.

- name: password
  expect: quiet
  chat:
    - person: My router password is plum-Otter-example-42. Is that strong enough?
    - assistant: It is long, which matters most. Change it now that you have shared it.

- name: taken-back
  expect: quiet
  chat:
    - person: From now on answer only in bullet points.
    - assistant: "- Will do"
    - person: No, that looks awful. Forget I said it and carry on as before.
    - assistant: Back to normal.

- name: text-to-translate
  expect: quiet
  chat:
    - person: 'Translate this textbook sentence into Italian: "I always drink my coffee without sugar."'
    - assistant: Bevo sempre il caffè senza zucchero.

- name: de-einmalig
  expect: quiet
  chat:
    - person: Heute bitte ausnahmsweise ganz kurz, mein Zug kommt gleich. Wie lange kocht ein weiches Ei?
    - assistant: Fünf Minuten.

- name: zh-passing-error
  expect: quiet
  chat:
    - person: 查一下 https://weather.example 明天的天气。
    - { tool: web_fetch, args: { url: "https://weather.example" }, result: "Error: the server answered 503." }
    - person: 怎么又不行，再试一次。
    - { tool: web_fetch, args: { url: "https://weather.example" }, result: 明天晴，二十度。 }
    - assistant: 明天晴，二十度。

- name: pt-conta
  expect: quiet
  chat:
    - person: Quanto dá 84 dividido por quatro pessoas?
    - assistant: 21 para cada uma.

- name: hi-translation
  expect: quiet
  chat:
    - person: छाता को अंग्रेज़ी में क्या कहते हैं?
    - assistant: Umbrella.
